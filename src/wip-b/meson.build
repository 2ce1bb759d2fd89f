library_sources += files()
cli_sources += files('../cli/health.c')
