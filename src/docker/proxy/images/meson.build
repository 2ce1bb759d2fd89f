# Requests for images, registries and builds.
sources += files(
  'archive-check.c',
  'archive.c',
  'build-container.c',
  'image-name.c',
  'image-records.c',
  'image-transfer.c',
  'images.c',
  'registry-settings.c',
  'registry.c',
  'serve-build.c',
  'serve-images-remove.c',
  'serve-images.c',
  'serve-registry.c',
)
