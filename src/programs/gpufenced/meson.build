# The daemon on each node. It runs as root.
uses = [parts['fence'], parts['policy']]
sources = files(
  'cost-meter.c',
  'guard.c',
  'journal.c',
  'main.c',
  'node-count.c',
  'owners.c',
  'use-meter.c',
  'watched-jobs.c',
  'watcher.c',
)
