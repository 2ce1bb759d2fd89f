# Assembles snapshots, of one node or of many.
uses = [parts['conf'], parts['ledger'], parts['slurm']]
sources = files(
  'clush.c',
  'collect.c',
  'fence-status.c',
  'gather.c',
  'node-name.c',
  'paths.c',
  'recognize.c',
  'remote.c',
  'sacct-files.c',
  'visits.c',
)
