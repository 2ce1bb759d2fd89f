# The types of one machine: its GPUs, their numbers, and who holds them.
sources += files(
  'expected.c',
  'fence-status.c',
  'gpu-use.c',
  'idx-detected.c',
  'idx-map.c',
  'job-cost.c',
  'machine.c',
  'node-snapshot.c',
  'node-view.c',
  'trial.c',
)
