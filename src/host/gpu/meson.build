# Finds this machine's GPUs, who holds them, and who uses them.
sources += files(
  'contexts.c',
  'driver-call.c',
  'drm.c',
  'gpus-amd.c',
  'gpus.c',
  'holders-bpf.c',
  'holders-proc.c',
  'holders.c',
  'nvml.c',
  'usage.c',
)

if have_bpf
  object = custom_target(input: 'holders.bpf.c', output: 'holders.bpf.o', kwargs: compile_bpf)
  sources += custom_target(input: object, output: 'holders.skel.h', kwargs: make_skeleton)
endif
