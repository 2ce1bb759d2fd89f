# Rules on one machine.
sources += files(
  'fence.c',
  'gpu-use.c',
  'hardware.c',
  'holders.c',
  'host.c',
  'rootless.c',
  'unchecked.c',
  'unmanaged.c',
  'weights.c',
)
