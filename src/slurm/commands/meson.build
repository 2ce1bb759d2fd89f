# Asks the controller through the site's own scontrol, squeue and sinfo.
sources += files(
  'client.c',
  'marked-jobs.c',
  'marked-nodes.c',
  'query-cluster.c',
  'query-queue.c',
)
