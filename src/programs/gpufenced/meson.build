# The daemon on each node. It runs as root.
uses = [parts['fence']]
sources = files(
  'guard.c',
  'journal.c',
  'main.c',
  'owners.c',
  'use-meter.c',
  'watched-jobs.c',
  'watcher.c',
)
