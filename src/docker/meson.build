# What the parts of the Docker guard share: HTTP, the engine, and users' records.
uses = [parts['fence'], llhttp]
sources = files(
  'channel.c',
  'devices.c',
  'disk-limit.c',
  'engine.c',
  'http.c',
  'network-plan.c',
  'owner.c',
  'path-status.c',
  'records.c',
)
