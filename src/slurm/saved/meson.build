# Reads the saved output of Slurm's commands.
sources += files(
  'other-output.c',
  'saved-cut.c',
  'saved-job.c',
  'saved-json-records.c',
  'saved-json.c',
  'saved-merge.c',
  'saved-node.c',
  'saved-output.c',
  'saved-partition.c',
)
