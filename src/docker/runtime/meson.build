# Puts a container into its job. It runs as root.
uses = [parts['docker/root']]
sources = files(
  'builder.c',
  'filter.c',
  'gpus.c',
  'groups.c',
  'layers.c',
  'mounts.c',
  'network.c',
  'owners.c',
  'runtime.c',
  'seal.c',
  'spec-file.c',
  'spec-users.c',
  'spec.c',
  'users.c',
  'volumes.c',
)
