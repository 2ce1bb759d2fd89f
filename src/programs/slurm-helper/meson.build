# gpufence-slurm, the one program that links libslurm.
uses = [parts['conf'], slurm]
sources = files(
  'main.c',
  'pending.c',
  'query.c',
  'requeue.c',
  'update.c',
  'waiting.c',
)
