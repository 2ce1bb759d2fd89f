# Writes text, JSON, patches and metrics.
uses = [parts['ledger/types'], smartcols]
sources = files(
  'census.c',
  'diff.c',
  'excerpt.c',
  'fence.c',
  'grid.c',
  'json.c',
  'log-summary.c',
  'losses.c',
  'metrics.c',
  'patch.c',
  'ruling.c',
  'table.c',
  'text.c',
  'trials.c',
  'who.c',
)
subdir('page')
