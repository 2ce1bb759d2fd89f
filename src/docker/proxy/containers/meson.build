# Requests for containers and volumes.
sources += files(
  'bounds.c',
  'create-devices.c',
  'create-dropped.c',
  'create-mounts.c',
  'create-user.c',
  'create.c',
  'fields.c',
  'serve-containers.c',
  'serve-copy-as-user.c',
  'serve-copy.c',
  'serve-export.c',
  'serve-volumes.c',
)
