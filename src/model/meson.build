# The types of Slurm's files and records, of snapshots and of findings. No I/O.
uses = [parts['abi'], parts['base']]
sources = files(
  'answer.c',
  'ask.c',
  'census.c',
  'cluster.c',
  'config.c',
  'edits.c',
  'effective.c',
  'finding.c',
  'gpu-hours.c',
  'gres.c',
  'handout.c',
  'history.c',
  'hostlist.c',
  'losses.c',
  'pending.c',
  'reason.c',
  'release.c',
  'rule-names.c',
  'ruling.c',
  'secrets.c',
  'settings.c',
  'snapshot.c',
  'source-pool.c',
  'source.c',
  'submit.c',
)
subdir('anonymize')
subdir('node')
