# From snapshots to findings. No I/O.
uses = [parts['policy']]
sources = files(
  'check.c',
  'drain-reason.c',
  'gaps.c',
  'missing.c',
  'shortfall.c',
  'table.c',
)
subdir('cluster')
subdir('config')
subdir('node')
