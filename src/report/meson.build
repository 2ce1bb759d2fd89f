# Writes text, JSON, patches and metrics.
uses = [parts['ledger/types'], parts['overview/types'], smartcols]
sources = files(
  'census.c',
  'columns.c',
  'diff.c',
  'evictions.c',
  'excerpt.c',
  'fence.c',
  'gpu-hours.c',
  'grid.c',
  'json.c',
  'log-summary.c',
  'losses.c',
  'metrics.c',
  'patch.c',
  'ruling.c',
  'share.c',
  'table.c',
  'text.c',
  'top-json.c',
  'top.c',
  'trials.c',
  'use.c',
  'who.c',
  'why.c',
)
subdir('page')
