# What the guard needs root for: the broker, the disk meter, and the removal of ended jobs' containers.
uses = [parts['docker'], libbpf]
sources = files(
  'bridge.c',
  'broker.c',
  'caller.c',
  'copier.c',
  'identity.c',
  'ids.c',
  'imex.c',
  'meter.c',
  'reach.c',
  'registry-client.c',
  'sweep.c',
  'usage.c',
  'userns.c',
)
object = custom_target(input: 'bridge.bpf.c', output: 'bridge.bpf.o', kwargs: compile_bpf)
sources += custom_target(input: object, output: 'bridge.skel.h', kwargs: make_skeleton)
