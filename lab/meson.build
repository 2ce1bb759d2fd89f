# Static, so that it is a whole container image by itself.
executable(
  'standin',
  'standin.c',
  link_args: '-static',
  pie: false,
  override_options: ['b_sanitize=none'],
  build_by_default: false,
)

if slurm.found()
  shared_module('empty-hooks', 'empty-hooks.c', name_prefix: '', build_by_default: false)
endif

if slurm.found()
  executable('submit-rate', 'submit-rate.c', dependencies: slurm, build_by_default: false)
endif
