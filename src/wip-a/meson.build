library_sources += files()
cli_sources += files('../cli/stranded.c', '../cli/report.c')
