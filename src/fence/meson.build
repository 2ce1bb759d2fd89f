# The BPF program, its maps, and the states that a job goes through.
uses = [parts['conf'], parts['ledger'], parts['slurm']]
sources = files(
  'containers.c',
  'drift.c',
  'evict.c',
  'grants.c',
  'job-processes.c',
  'jobs.c',
  'leftovers.c',
  'other-holders.c',
  'scan.c',
  'sightings.c',
  'site-settings.c',
  'survey.c',
  'sync.c',
  'tables.c',
  'transaction.c',
  'trespassers.c',
  'trial.c',
)

if have_bpf
  object = custom_target(input: 'fence.bpf.c', output: 'fence.bpf.o', kwargs: compile_bpf)
  sources += custom_target(input: object, output: 'fence.skel.h', kwargs: make_skeleton)
  sources += files('kernel.c')
else
  sources += files('kernel-absent.c')
endif
