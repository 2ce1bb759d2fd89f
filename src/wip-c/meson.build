library_sources += files(
  '../collect/plugin-release.c',
  '../collect/plugins.c',
  '../collect/plugstack.c',
)
cli_sources += files(
  '../cli/setup.c',
  '../setup/docker.c',
  '../setup/draft.c',
  '../setup/fence.c',
  '../setup/history.c',
  '../setup/lists.c',
  '../setup/plan.c',
  '../setup/print.c',
  '../setup/reserve.c',
  '../setup/settings.c',
  '../setup/submit.c',
  '../setup/write.c',
)
