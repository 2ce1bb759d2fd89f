# Reads this machine: files, commands, accounts, cgroups and processes.
uses = [parts['model'], dl, cc.find_library('rt')]
sources = files(
  'accounts.c',
  'cgroup-tree.c',
  'cgroup.c',
  'command.c',
  'cpu-weights.c',
  'docker.c',
  'file.c',
  'host.c',
  'job-use.c',
  'pam.c',
  'plugin-release.c',
  'process.c',
  'programs.c',
  'rootless.c',
  'steps.c',
  'systemd.c',
  'unattended.c',
)
subdir('gpu')

if have_bpf
  uses += libbpf
  sources += files('iterator.c')
endif
