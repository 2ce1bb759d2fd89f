library_sources = files(
  'model/anonymize-config.c',
  'model/anonymize.c',
  'model/answer.c',
  'model/ask.c',
  'model/base.c',
  'model/census.c',
  'model/close-up.c',
  'model/cluster.c',
  'model/config.c',
  'model/effective.c',
  'model/entry.c',
  'model/event.c',
  'model/expected.c',
  'model/fence-status.c',
  'model/finding.c',
  'model/gres.c',
  'model/hostlist.c',
  'model/idx-map.c',
  'model/lease.c',
  'model/losses.c',
  'model/machine.c',
  'model/moment.c',
  'model/node-view.c',
  'model/numbers.c',
  'model/order.c',
  'model/past.c',
  'model/pseudonyms.c',
  'model/record.c',
  'model/release.c',
  'model/roster.c',
  'model/ruling.c',
  'model/settings.c',
  'model/snapshot.c',
  'model/source-pool.c',
  'model/source.c',
  'model/submit.c',
  'model/text.c',
  'model/trial.c',
  'ledger/job-mapping.c',
  'ledger/leases.c',
  'ledger/ledger.c',
  'ledger/store.c',
  'collect/accounts.c',
  'collect/cgroup-tree.c',
  'collect/cgroup.c',
  'collect/clush.c',
  'collect/collect.c',
  'collect/conf-defaults.c',
  'collect/conf-folder.c',
  'collect/conf-gres.c',
  'collect/conf-keys.c',
  'collect/conf-lexer.c',
  'collect/conf-nodes.c',
  'collect/conf-partitions.c',
  'collect/conf-reader.c',
  'collect/conf-statement.c',
  'collect/controller.c',
  'collect/docker.c',
  'collect/drains.c',
  'collect/fence-status.c',
  'collect/file.c',
  'collect/gather.c',
  'collect/gpus.c',
  'collect/holders-bpf.c',
  'collect/holders-proc.c',
  'collect/holders.c',
  'collect/host.c',
  'collect/nvml.c',
  'collect/pam.c',
  'collect/paths.c',
  'collect/process.c',
  'collect/programs.c',
  'collect/recognize.c',
  'collect/sacct-files.c',
  'collect/sacct-json.c',
  'collect/sacct-layout.c',
  'collect/sacct-query.c',
  'collect/sacct-record.c',
  'collect/sacct-table.c',
  'collect/saved-job.c',
  'collect/saved-node.c',
  'collect/saved-output.c',
  'collect/sbatch-options.c',
  'collect/sbatch.c',
  'collect/settings-file.c',
  'collect/systemd.c',
  'collect/trials.c',
  'collect/wiring.c',
  'fence/booking.c',
  'fence/containers.c',
  'fence/jobs.c',
  'fence/keeper.c',
  'fence/leftovers.c',
  'fence/occupants.c',
  'fence/sightings.c',
  'fence/survey.c',
  'fence/sync.c',
  'fence/tables.c',
  'fence/visitors.c',
  'policy/candidates.c',
  'policy/census-node.c',
  'policy/census-queue.c',
  'policy/census.c',
  'policy/demand.c',
  'policy/footprint.c',
  'policy/harm.c',
  'policy/replay-nodes.c',
  'policy/replay-queue.c',
  'policy/replay-tally.c',
  'policy/replay.c',
  'policy/ruling.c',
  'policy/site.c',
  'policy/spread.c',
  'policy/stranding.c',
  'policy/terms.c',
  'policy/update.c',
  'rules/audit.c',
  'rules/check.c',
  'rules/confinement.c',
  'rules/counts.c',
  'rules/defects.c',
  'rules/double-booking.c',
  'rules/fence.c',
  'rules/gpu-parts.c',
  'rules/gres-lines.c',
  'rules/hardware.c',
  'rules/health.c',
  'rules/holders.c',
  'rules/host.c',
  'rules/missing.c',
  'rules/peers.c',
  'rules/recount.c',
  'rules/reserve.c',
  'rules/scheduling.c',
  'rules/sockets.c',
  'rules/stranded.c',
  'rules/table.c',
  'rules/unmanaged.c',
  'rules/validity.c',
  'report/census.c',
  'report/diff.c',
  'report/excerpt.c',
  'report/fence.c',
  'report/grid.c',
  'report/json.c',
  'report/losses.c',
  'report/metrics.c',
  'report/page-findings.c',
  'report/page-map.c',
  'report/page-style.c',
  'report/page.c',
  'report/patch.c',
  'report/ruling.c',
  'report/table.c',
  'report/text.c',
  'report/trials.c',
  'report/who.c',
)
cli_sources = []
subdir('wip-c')
library_arguments = []
library_dependencies = [glib, jansson, smartcols, dl]

if have_bpf
  # With -target bpf, clang does not look where Debian keeps the host's <asm/types.h>.
  multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()
  foreach name, source : {'holders': 'collect/holders.bpf.c', 'fence': 'fence/fence.bpf.c'}
    object = custom_target(
      input: source,
      output: name + '.bpf.o',
      depfile: name + '.bpf.d',
      command: [
        clang, '-target', 'bpf', '-O2', '-g', '-Wall', '-Wextra',
        get_option('werror') ? ['-Werror'] : [],
        '-idirafter', '/usr/include' / multiarch,
        '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
      ],
    )
    library_sources += custom_target(
      input: object,
      output: name + '.skel.h',
      command: [bpftool, 'gen', 'skeleton', '@INPUT@'],
      capture: true,
    )
  endforeach
  library_sources += files('collect/iterator.c', 'fence/kernel.c')
  library_arguments += '-DGF_HAVE_BPF'
  library_dependencies += libbpf
else
  library_sources += files('fence/kernel-absent.c')
endif

gpufence_library = declare_dependency(
  link_with: static_library(
    'gpufence',
    library_sources,
    c_args: library_arguments,
    c_pch: 'pch/libraries.h',
    dependencies: library_dependencies,
  ),
  include_directories: '.',
  dependencies: [glib, jansson],
)

executable(
  'gpufence',
  'cli/check.c',
  'cli/draining.c',
  'cli/explain.c',
  'cli/fence.c',
  'cli/health.c',
  'cli/inquiry.c',
  'cli/main.c',
  'cli/options.c',
  'cli/output.c',
  'cli/policy.c',
  'cli/progress.c',
  'cli/prove.c',
  'cli/report.c',
  'cli/snapshot.c',
  'cli/stranded.c',
  'cli/verdict.c',
  'cli/who.c',
  cli_sources,
  dependencies: gpufence_library,
  install: true,
)
configure_file(
  input: 'cli/gpufence-health.in',
  output: 'gpufence-health',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: libexecdir,
  install_mode: 'rwxr-xr-x',
)
install_data(
  '../monitoring/alerts.yml',
  '../monitoring/dashboard.json',
  install_dir: get_option('datadir') / 'gpufence',
)

executable(
  'gpufenced',
  'daemon/drift.c',
  'daemon/guard.c',
  'daemon/journal.c',
  'daemon/main.c',
  dependencies: gpufence_library,
  install: true,
  install_dir: get_option('sbindir'),
)
configure_file(
  input: 'daemon/gpufenced.service.in',
  output: 'gpufenced.service',
  configuration: {'sbindir': get_option('prefix') / get_option('sbindir')},
  install_dir: 'lib/systemd/system',
)

renumber_source = files('plugins/renumber.c')

if slurm.found()
  shared_module(
    'spank_gpufence',
    'plugins/news.c',
    'plugins/spank.c',
    'plugins/spawn.c',
    renumber_source,
    name_prefix: '',
    dependencies: dl,
    link_args: [
      '-Wl,-z,nodelete',
      '-Wl,--version-script=' + meson.current_source_dir() / 'plugins/spank.exports',
    ],
    link_depends: 'plugins/spank.exports',
    override_options: ['b_sanitize=none'],
    install: true,
    install_dir: plugindir,
  )
  shared_module(
    'job_submit_gpufence',
    'plugins/job-description.c',
    'plugins/submit-site.c',
    'plugins/submit.c',
    name_prefix: '',
    dependencies: gpufence_library,
    link_args: [
      '-Wl,-z,nodelete',
      '-Wl,--version-script=' + meson.current_source_dir() / 'plugins/submit.exports',
    ],
    link_depends: 'plugins/submit.exports',
    install: true,
    install_dir: plugindir,
  )
  # It runs three times for each job, and loading its libraries would be a quarter of its time.
  hook_libraries = []
  foreach name : ['glib-2.0', 'jansson', 'libbpf']
    hook_libraries += dependency(name, static: true, required: get_option('static_hook'))
  endforeach
  if not cc.links(
    'char g_spawn_sync(void), g_regex_new(void), bpf_object__open(void);' +
    'int main(void) { return g_spawn_sync() + g_regex_new() + bpf_object__open(); }',
    args: ['-fPIE', '-pie'],
    dependencies: hook_libraries,
    name: 'static libraries for the hook',
  )
    hook_libraries = []
  endif
  executable(
    'gpufence-hook',
    'plugins/allocation.c',
    'plugins/hook.c',
    dependencies: [hook_libraries, gpufence_library],
    install: true,
    install_dir: libexecdir,
  )
  executable(
    'gpufence-slurm',
    'slurm/main.c',
    'slurm/query.c',
    'slurm/requeue.c',
    dependencies: [gpufence_library, slurm],
    install: true,
    install_dir: libexecdir,
  )
endif

if have_guard
  guard_library = declare_dependency(
    link_with: static_library(
      'guard',
      'docker/applicant.c',
      'docker/call.c',
      'docker/caller.c',
      'docker/channel.c',
      'docker/clerk.c',
      'docker/copier.c',
      'docker/create-devices.c',
      'docker/create-mounts.c',
      'docker/create.c',
      'docker/devices.c',
      'docker/engine.c',
      'docker/fields.c',
      'docker/http.c',
      'docker/listener.c',
      'docker/own.c',
      'docker/reach.c',
      'docker/reply.c',
      'docker/routes.c',
      'docker/schema.c',
      'docker/serve-containers.c',
      'docker/serve-copy-as-user.c',
      'docker/serve-copy.c',
      'docker/serve-engine.c',
      'docker/serve-networks.c',
      'docker/serve-volumes.c',
      'docker/session.c',
      'docker/sweep.c',
      'docker/tunnel.c',
      'runtime/filter.c',
      'runtime/groups.c',
      'runtime/mounts.c',
      'runtime/runtime.c',
      'runtime/spec-file.c',
      'runtime/spec.c',
      c_pch: 'pch/libraries.h',
      dependencies: [gpufence_library, llhttp, cc.find_library('rt')],
    ),
    dependencies: gpufence_library,
  )
  foreach name : ['guard', 'runtime']
    executable(
      'gpufence-' + name,
      name / 'main.c',
      dependencies: guard_library,
      install: true,
      install_dir: libexecdir,
    )
  endforeach
  executable(
    'gpufence-enter',
    'runtime/enter.c',
    link_args: '-static',
    pie: false,
    override_options: ['b_sanitize=none'],
    install: true,
    install_dir: libexecdir,
  )
  install_data('guard/gpufence.sh', install_dir: get_option('sysconfdir') / 'profile.d')
endif
