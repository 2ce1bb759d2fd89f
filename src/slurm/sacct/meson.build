# Reads past jobs from Slurm's accounting.
sources += files(
  'sacct-json.c',
  'sacct-layout.c',
  'sacct-query.c',
  'sacct-record.c',
  'sacct-table.c',
  'sacct-use.c',
)
