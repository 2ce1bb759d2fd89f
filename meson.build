project(
  'gpufence',
  'c',
  version: '0.2.0',
  license: 'GPL-2.0-or-later',
  meson_version: '>=0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'b_pie=true', 'b_pch=false'],
)

cc = meson.get_compiler('c')

# The programs find each other relative to themselves, so an installed tree can be moved.
libexecdir = get_option('libexecdir') / 'gpufence'
plugindir = get_option('libdir') / 'gpufence'
folders = {'BIN': get_option('bindir'), 'SBIN': get_option('sbindir'), 'PLUGIN': plugindir}
foreach name, folder : folders
  relative = run_command(
    'realpath', '--no-symlinks', '--canonicalize-missing',
    '--relative-to', get_option('prefix') / folder,
    get_option('prefix') / libexecdir,
    check: true,
  ).stdout().strip()
  add_project_arguments('-DGF_LIBEXEC_FROM_@0@="@1@"'.format(name, relative), language: 'c')
endforeach

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68',
  '-DGF_VERSION="@0@"'.format(meson.project_version()),
  '-DGF_LIBEXEC_FOLDER="@0@"'.format(get_option('prefix') / libexecdir),
  '-DGF_PLUGIN_FOLDER="@0@"'.format(get_option('prefix') / plugindir),
  cc.get_supported_arguments(
    '-Wconversion',
    '-Wduplicated-cond',
    '-Wformat=2',
    '-Wlogical-op',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wwrite-strings',
    '-fstack-clash-protection',
    '-fstack-protector-strong',
  ),
  language: 'c',
)
add_project_link_arguments(cc.get_supported_link_arguments('-Wl,-z,relro,-z,now'), language: 'c')

glib = dependency('glib-2.0', version: '>=2.68', include_type: 'system')
jansson = dependency('jansson', version: '>=2.13', include_type: 'system')
smartcols = dependency('smartcols', version: '>=2.31', include_type: 'system')
dl = cc.find_library('dl', required: false)

# Both are optional, so that a laptop can audit files.
slurm = cc.find_library('slurm', has_headers: 'slurm/slurm.h', required: get_option('slurm'))
libbpf = dependency('libbpf', version: '>=0.5', include_type: 'system', required: get_option('bpf'))
clang = find_program('clang', required: get_option('bpf'))
bpftool = find_program('bpftool', dirs: '/usr/sbin', required: get_option('bpf'))
have_bpf = libbpf.found() and clang.found() and bpftool.found()

# Ubuntu's bpftool is a wrapper that fails unless the tools of the running kernel are installed.
if have_bpf and run_command(bpftool, 'version', check: false).returncode() != 0
  assert(not get_option('bpf').enabled(), 'bpftool is installed but does not run')
  have_bpf = false
endif
add_project_arguments(have_bpf ? '-DGF_HAVE_BPF' : [], language: 'c')

# Debian 12 has no llhttp library, but packages its sources.
fs = import('fs')
llhttp = dependency('libllhttp', version: '>=8.1', include_type: 'system', required: false)
if not llhttp.found() and fs.exists('/usr/share/llhttp/llhttp.c')
  llhttp_headers = include_directories('/usr/share/include/llhttp', is_system: true)
  llhttp = declare_dependency(
    include_directories: llhttp_headers,
    link_with: static_library(
      'llhttp',
      '/usr/share/llhttp/api.c',
      '/usr/share/llhttp/http.c',
      '/usr/share/llhttp/llhttp.c',
      include_directories: llhttp_headers,
      c_args: '-w',
    ),
  )
endif
libarchive = dependency('libarchive', version: '>=3.5', include_type: 'system', required: false)
slirp = dependency('slirp', version: '>=4.4', include_type: 'system', required: false)
have_guard = get_option('docker').require(
  have_bpf and slirp.found() and llhttp.found() and libarchive.found() and cc.links('int main(void) { return 0; }', args: '-static', name: 'static libc'),
  error_message: 'the guard needs the fence, libarchive, libslirp, llhttp and a static C library',
).allowed()

subdir('src')
subdir('lab')
subdir('tests')

if slurm.found()
  configure_file(
    input: 'packaging/gpufence-unwire.in',
    output: 'gpufence-unwire',
    configuration: {'bindir': get_option('prefix') / get_option('bindir')},
    install_dir: libexecdir,
    install_mode: 'rwxr-xr-x',
  )
endif

scdoc = find_program('scdoc', required: get_option('man'))
foreach page : scdoc.found() ? ['gpufence.1', 'gpufence.conf.5', 'gpufenced.8'] : []
  custom_target(
    input: 'man' / page + '.scd',
    output: page,
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page.split('.')[-1],
  )
endforeach

install_data(
  'completion/gpufence.bash',
  rename: 'gpufence',
  install_dir: get_option('datadir') / 'bash-completion/completions',
)
install_data('completion/_gpufence', install_dir: get_option('datadir') / get_option('zsh_completions'))

summary(
  {
    'Controller and SPANK plugin': slurm.found(),
    'Fence and BPF holder scan': have_bpf,
    'Docker guard': have_guard,
  },
  bool_yn: true,
)
