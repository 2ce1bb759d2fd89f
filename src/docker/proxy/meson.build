# Parses and rebuilds users' requests. It runs with no privileges.
uses = [parts['docker'], libarchive]
sources = files(
  'call.c',
  'disk.c',
  'filters.c',
  'messages.c',
  'own.c',
  'reply.c',
  'requester.c',
  'routes.c',
  'schema.c',
  'serve-engine.c',
  'serve-lists.c',
  'session.c',
  'show.c',
  'tunnel.c',
)
subdir('containers')
subdir('images')
subdir('networks')
