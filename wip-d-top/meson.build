shared_library('cuda', '../tests/cuda-standin.c', soversion: '1', build_by_default: false)

setup_sources = []
foreach source : cli_sources
  if '@0@'.format(source).contains('setup/')
    setup_sources += source
  endif
endforeach

# It links only in scripts/fuzz's own build folder.
if have_guard
  executable(
    'fuzz',
    '../tests/fuzz/audit.c',
    '../tests/fuzz/docker.c',
    '../tests/fuzz/main.c',
    '../tests/fuzz/node.c',
    '../tests/fuzz/outputs.c',
    '../tests/fuzz/sacct.c',
    '../tests/fuzz/setup.c',
    '../tests/fuzz/submit.c',
    '../tests/fuzz/values.c',
    '../tests/helpers/applicant.c',
    renumber_source,
    setup_sources,
    link_args: [
      '-fsanitize=fuzzer',
      '-Wl,--wrap=gf_program_find,--wrap=gf_program_find_plugin,--wrap=gf_plugins_misfit',
    ],
    dependencies: guard_library,
    build_by_default: false,
  )
endif

scdoc = find_program('scdoc', required: get_option('man'))
foreach page : scdoc.found() ? ['gpufence.1', 'gpufence.conf.5', 'gpufenced.8'] : []
  custom_target(
    input: '../man' / page + '.scd',
    output: page,
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page.split('.')[-1],
  )
endforeach

install_data(
  '../completion/gpufence.bash',
  rename: 'gpufence',
  install_dir: get_option('datadir') / 'bash-completion/completions',
)
install_data('../completion/_gpufence', install_dir: get_option('datadir') / get_option('zsh_completions'))
