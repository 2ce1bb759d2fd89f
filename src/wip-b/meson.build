library_sources += files(
  '../collect/clush.c',
  '../collect/drains.c',
  '../collect/gather.c',
  '../ledger/job-mapping.c',
  '../model/answer.c',
  '../model/close-up.c',
  '../model/source-pool.c',
  '../report/metrics.c',
  '../rules/health.c',
  '../rules/peers.c',
)
cli_sources += files('../cli/draining.c', '../cli/health.c')
configure_file(
  input: '../cli/gpufence-health.in',
  output: 'gpufence-health',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: libexecdir,
  install_mode: 'rwxr-xr-x',
)
install_data(
  '../../monitoring/alerts.yml',
  '../../monitoring/dashboard.json',
  install_dir: get_option('datadir') / 'gpufence',
)
