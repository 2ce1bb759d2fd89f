library_sources = files(
  'model/anonymize-config.c',
  'model/anonymize.c',
  'model/base.c',
  'model/cluster.c',
  'model/config.c',
  'model/effective.c',
  'model/expected.c',
  'model/finding.c',
  'model/gres.c',
  'model/hostlist.c',
  'model/idx-map.c',
  'model/machine.c',
  'model/node-view.c',
  'model/numbers.c',
  'model/pseudonyms.c',
  'model/record.c',
  'model/release.c',
  'model/settings.c',
  'model/snapshot.c',
  'model/source.c',
  'model/text.c',
  'collect/accounts.c',
  'collect/cgroup.c',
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
  'collect/file.c',
  'collect/gpus.c',
  'collect/holders-bpf.c',
  'collect/holders-proc.c',
  'collect/holders.c',
  'collect/host.c',
  'collect/nvml.c',
  'collect/pam.c',
  'collect/paths.c',
  'collect/process.c',
  'collect/recognize.c',
  'collect/saved-job.c',
  'collect/saved-node.c',
  'collect/saved-output.c',
  'collect/settings-file.c',
  'collect/systemd.c',
  'policy/stranding.c',
  'rules/audit.c',
  'rules/check.c',
  'rules/confinement.c',
  'rules/counts.c',
  'rules/defects.c',
  'rules/double-booking.c',
  'rules/gpu-parts.c',
  'rules/gres-lines.c',
  'rules/hardware.c',
  'rules/holders.c',
  'rules/host.c',
  'rules/missing.c',
  'rules/recount.c',
  'rules/scheduling.c',
  'rules/sockets.c',
  'rules/stranded.c',
  'rules/table.c',
  'rules/unmanaged.c',
  'rules/validity.c',
  'report/diff.c',
  'report/excerpt.c',
  'report/json.c',
  'report/patch.c',
  'report/text.c',
  'report/who.c',
)
library_arguments = []
library_dependencies = [glib, jansson, smartcols, dl]

if have_bpf
  # With -target bpf, clang does not look where Debian keeps the host's <asm/types.h>.
  multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()
  holders_object = custom_target(
    input: 'collect/holders.bpf.c',
    output: 'holders.bpf.o',
    depend_files: 'collect/holders-wire.h',
    command: [
      clang, '-target', 'bpf', '-O2', '-g', '-Wall', '-Wextra',
      get_option('werror') ? ['-Werror'] : [],
      '-idirafter', '/usr/include' / multiarch,
      '-c', '@INPUT@', '-o', '@OUTPUT@',
    ],
  )
  library_sources += custom_target(
    input: holders_object,
    output: 'holders.skel.h',
    command: [bpftool, 'gen', 'skeleton', '@INPUT@'],
    capture: true,
  )
  library_arguments += '-DGF_HAVE_BPF'
  library_dependencies += libbpf
endif

gpufence_library = declare_dependency(
  link_with: static_library(
    'gpufence',
    library_sources,
    c_args: library_arguments,
    dependencies: library_dependencies,
  ),
  include_directories: '.',
  dependencies: [glib, jansson],
)

executable(
  'gpufence',
  'cli/check.c',
  'cli/explain.c',
  'cli/main.c',
  'cli/options.c',
  'cli/output.c',
  'cli/snapshot.c',
  'cli/who.c',
  dependencies: gpufence_library,
  install: true,
)

if slurm.found()
  executable(
    'gpufence-slurm',
    'cli/slurm-helper.c',
    dependencies: [gpufence_library, slurm],
    install: true,
    install_dir: libexecdir,
  )
endif
