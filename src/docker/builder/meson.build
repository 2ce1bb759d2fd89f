# Drives Buildah. It runs as the user, in a container of the job's.
uses = [parts['docker'], libarchive]
sources = files(
  'buildah.c',
  'builder.c',
  'dockerfile.c',
)
