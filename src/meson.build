# Each folder's meson.build lists its `sources`, and in `uses` the parts and libraries that it may
# link. scripts/check-includes holds its includes to the same list.
if have_bpf
  # With -target bpf, clang does not look where Debian keeps the host's <asm/types.h>.
  multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()
  compile_bpf = {
    'depfile': '@BASENAME@.d',
    'command': [
      clang, '-target', 'bpf', '-O2', '-g', '-Wall', '-Wextra',
      get_option('werror') ? ['-Werror'] : [],
      '-I', meson.current_source_dir(), '-idirafter', '/usr/include' / multiarch,
      '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
    ],
  }
  make_skeleton = {'command': [bpftool, 'gen', 'skeleton', '@INPUT@'], 'capture': true}
endif

# A part comes after those that it uses.
folders = [
  'abi', 'base', 'model', 'host', 'conf', 'slurm', 'ledger/types', 'ledger',
  'policy', 'overview/types', 'overview',
  'collect', 'history', 'rules', 'audit', 'report', 'setup', 'fence',
]
if have_guard
  folders += ['docker', 'docker/builder', 'docker/proxy', 'docker/root', 'docker/runtime']
endif
parts = {}
foreach folder : folders
  subdir(folder)
  archive = []
  if sources.length() > 0
    archive = static_library(folder.underscorify(), sources, c_pch: 'pch/libraries.h', dependencies: uses)
  endif
  parts += {folder: declare_dependency(link_with: archive, include_directories: '.', dependencies: uses)}
endforeach

# The programs are linked here, so that in a build folder too they find each other side by side.
programs = {}
names = ['gpufence', 'gpufenced', 'hook', 'slurm-helper', 'plugin', 'spank', 'submit']
if have_guard
  names += ['enter', 'guard', 'relay', 'runtime']
endif
foreach name : names
  subdir('programs' / name)
  programs += {name: declare_dependency(sources: sources, dependencies: uses)}
endforeach

executable('gpufence', dependencies: programs['gpufence'], install: true)
configure_file(
  input: 'programs/gpufence/gpufence-health.in',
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

executable('gpufenced', dependencies: programs['gpufenced'], install: true, install_dir: get_option('sbindir'))
configure_file(
  input: 'programs/gpufenced/gpufenced.service.in',
  output: 'gpufenced.service',
  configuration: {'sbindir': get_option('prefix') / get_option('sbindir')},
  install_dir: 'lib/systemd/system',
)

if slurm.found()
  foreach name, file : {'spank': 'spank_gpufence', 'submit': 'job_submit_gpufence'}
    exports = meson.current_source_dir() / 'programs' / name / name + '.exports'
    shared_module(
      file,
      name_prefix: '',
      dependencies: programs[name],
      link_args: ['-Wl,-z,nodelete', '-Wl,--version-script=' + exports],
      link_depends: exports,
      override_options: name == 'spank' ? ['b_sanitize=none'] : [],
      install: true,
      install_dir: plugindir,
    )
  endforeach

  # It runs several times for each job, and loading libraries would be a third of its time.
  hook_libraries = []
  foreach name : ['glib-2.0', 'jansson', 'libbpf']
    hook_libraries += dependency(name, static: true, required: get_option('static_hook'))
  endforeach
  links_static = cc.links(
    'char g_spawn_sync(void), g_regex_new(void), json_loads(void), bpf_object__open(void);' +
    'int main(void) { return g_spawn_sync() + g_regex_new() + json_loads() + bpf_object__open(); }',
    args: ['-fPIE', '-pie'],
    dependencies: hook_libraries,
    name: 'static libraries for the hook',
  )
  if not get_option('static_hook').require(links_static).allowed()
    hook_libraries = []
  endif
  executable('gpufence-hook', dependencies: [hook_libraries, programs['hook']], install: true, install_dir: libexecdir)
  executable('gpufence-slurm', dependencies: programs['slurm-helper'], install: true, install_dir: libexecdir)
endif

if have_guard
  foreach name : ['guard', 'relay', 'runtime']
    executable('gpufence-' + name, dependencies: programs[name], install: true, install_dir: libexecdir)
  endforeach
  executable(
    'gpufence-enter',
    dependencies: programs['enter'],
    link_args: '-static',
    pie: false,
    override_options: ['b_sanitize=none'],
    install: true,
    install_dir: libexecdir,
  )
  configure_file(
    input: 'programs/guard/gpufence-registry',
    output: 'gpufence-registry',
    copy: true,
    install_dir: libexecdir,
    install_mode: 'rwxr-xr-x',
  )
  install_data('programs/guard/gpufence.sh', install_dir: get_option('sysconfdir') / 'profile.d')
endif
