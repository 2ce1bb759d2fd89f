if slurm.found()
  configure_file(
    input: '../packaging/gpufence-unwire.in',
    output: 'gpufence-unwire',
    configuration: {'bindir': get_option('prefix') / get_option('bindir')},
    install_dir: libexecdir,
    install_mode: 'rwxr-xr-x',
  )
endif
