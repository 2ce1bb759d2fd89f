# The SPANK plugin, inside slurmd and slurmstepd. It links the C library alone.
uses = [programs['plugin']]
sources = files(
  'news.c',
  'renumber.c',
  'restart.c',
  'spank.c',
  'waiting.c',
)
renumber_source = files('renumber.c')
