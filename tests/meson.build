unit = executable(
  'unit-tests',
  'unit/cgroup.c',
  'unit/config.c',
  'unit/fence.c',
  'unit/gres.c',
  'unit/hostlist.c',
  'unit/main.c',
  'unit/policy.c',
  'unit/stranding.c',
  'unit/text.c',
  have_guard ? 'unit/guard.c' : [],
  renumber_source,
  c_args: have_guard ? '-DGF_HAVE_GUARD' : [],
  dependencies: have_guard ? guard_library : gpufence_library,
  build_by_default: false,
)
test('unit', unit, protocol: 'tap')

shared_library('nvidia-ml', 'nvml-standin.c', soversion: '1', build_by_default: false)
