# Asks the controller, and reads sbatch's options. Nothing here changes the cluster.
uses = [parts['host']]
sources = files(
  'controller.c',
  'drains.c',
  'sbatch-options.c',
  'sbatch.c',
  'slurm-helper.c',
  'test-only.c',
)
subdir('commands')
subdir('sacct')
subdir('saved')
