# Requests for networks and published ports.
sources += files(
  'create-networks.c',
  'network-plans-show.c',
  'network-plans.c',
  'networks.c',
  'ports.c',
  'serve-connect.c',
  'serve-networks.c',
  'subnets.c',
)
