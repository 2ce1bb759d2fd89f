# gpufence-slurm, the one program that links libslurm.
uses = [parts['conf'], parts['slurm'], slurm]
sources = files(
  'main.c',
  'owner.c',
  'pending.c',
  'query.c',
  'requeue.c',
  'update.c',
  'waiting.c',
)
