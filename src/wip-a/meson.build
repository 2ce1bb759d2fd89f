library_sources += files(
  '../model/ask.c',
  '../model/census.c',
  '../policy/census-node.c',
  '../policy/census-queue.c',
  '../policy/census.c',
)
cli_sources += files('../cli/progress.c', '../cli/stranded.c', '../cli/report.c')
