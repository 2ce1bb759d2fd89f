every_part = []
foreach name, part : parts
  every_part += part
endforeach

unit = executable(
  'unit-tests',
  'unit/advice.c',
  'unit/cgroup.c',
  'unit/config.c',
  'unit/driver-call.c',
  'unit/fence.c',
  'unit/gres.c',
  'unit/hostlist.c',
  'unit/job-cost.c',
  'unit/main.c',
  'unit/policy.c',
  'unit/sharing.c',
  'unit/stranding.c',
  'unit/text.c',
  have_guard ? ['helpers/requester.c', 'unit/dockerfile.c', 'unit/guard.c'] : [],
  renumber_source,
  c_args: have_guard ? '-DGF_HAVE_GUARD' : [],
  dependencies: every_part,
  build_by_default: false,
)
test('unit', unit, protocol: 'tap')

shared_library('nvidia-ml', 'nvml-standin.c', soversion: '1', build_by_default: false)
shared_library('cuda', 'cuda-standin.c', soversion: '1', build_by_default: false)
shared_library('nss_standin', 'nss-standin.c', soversion: '2', build_by_default: false)
executable('old-kernel', 'helpers/old-kernel.c', build_by_default: false)
shared_library('amdhip64', 'rocm-standin.c', soversion: '6', build_by_default: false)

# It links only in scripts/fuzz's own build folder.
if have_guard
  executable(
    'fuzzer',
    'fuzz/archive.c',
    'fuzz/audit.c',
    'fuzz/commands.c',
    'fuzz/docker.c',
    'fuzz/main.c',
    'fuzz/node.c',
    'fuzz/outputs.c',
    'fuzz/sacct.c',
    'fuzz/setup.c',
    'fuzz/submit.c',
    'fuzz/values.c',
    'helpers/requester.c',
    renumber_source,
    link_args: [
      '-fsanitize=fuzzer',
      '-Wl,--wrap=gf_program_find,--wrap=gf_program_find_plugin,--wrap=gf_plugins_misfit',
    ],
    dependencies: every_part,
    build_by_default: false,
  )
endif
