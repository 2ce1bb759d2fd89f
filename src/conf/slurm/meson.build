# Reads slurm.conf, gres.conf and cgroup.conf.
sources += files(
  'conf-clashes.c',
  'conf-defaults.c',
  'conf-dynamic.c',
  'conf-folder.c',
  'conf-gpu-values.c',
  'conf-gres.c',
  'conf-keys.c',
  'conf-lexer.c',
  'conf-nodes.c',
  'conf-partitions.c',
  'conf-reader.c',
  'conf-scheduling.c',
  'conf-statement.c',
  'conf-values.c',
  'conf-words.c',
  'copied-link.c',
)
