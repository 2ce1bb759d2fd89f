# Reads gpufence.conf and plugstack.conf, and finds this machine in Slurm's files.
uses = [parts['host']]
sources = files(
  'hardware.c',
  'plugins.c',
  'plugstack.c',
  'readiness.c',
  'settings-file.c',
  'slurmd-line.c',
)
subdir('slurm')
