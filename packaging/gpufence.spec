# From a checkout:
#   git archive --prefix gpufence-0.2.0/ -o gpufence-0.2.0.tar.gz HEAD
#   rpmbuild -bb --define "_sourcedir $PWD" packaging/gpufence.spec
# Add --without docker where there is no libslirp, llhttp or static C library.
%bcond_without docker

# Slurm loads only a SPANK plugin of its series. The submit plugin loads in any.
%global slurm_release %(rpm --quiet -q slurm-devel && rpm -q --queryformat '%%{VERSION}' slurm-devel || echo 0.0.0)
%global slurm_series %(echo %{slurm_release} | cut -d . -f 1-2)
# The plugins are no libraries for others.
%global __provides_exclude_from ^%{_libdir}/(gpufence|slurm)/

Name:           gpufence
Version:        0.2.0
Release:        1.slurm%{slurm_release}%{?dist}
Summary:        Finds where the GPUs of a Slurm cluster leak or sit idle
License:        GPL-2.0-or-later
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  bpftool
BuildRequires:  clang
BuildRequires:  gcc
BuildRequires:  meson >= 0.61
BuildRequires:  pkgconfig(glib-2.0) >= 2.68
BuildRequires:  pkgconfig(jansson) >= 2.13
BuildRequires:  pkgconfig(libbpf) >= 0.5
BuildRequires:  pkgconfig(smartcols)
BuildRequires:  scdoc
BuildRequires:  slurm-devel >= 22.05
BuildRequires:  systemd-rpm-macros
%if %{with docker}
BuildRequires:  glibc-static
BuildRequires:  pkgconfig(libarchive) >= 3.5
BuildRequires:  pkgconfig(libllhttp) >= 8.1
BuildRequires:  pkgconfig(slirp) >= 4.4
%endif

%description
gpufence is a companion to Slurm for shared GPU clusters. This package has the
command. It audits copies of Slurm's files and saved output on any machine, and
needs no Slurm.

%package slurm
Summary:        Keeps each GPU to the Slurm job that has it
Requires:       %{name}%{?_isa} = %{version}-%{release}
Requires:       (slurm >= %{slurm_series} with slurm < %{slurm_series}.999)
Requires(preun): %{name}

%description slurm
This package lets gpufence ask a live controller, and has its fence: a BPF
program, with its SPANK plugin and daemon. Nothing changes until
"gpufence setup" turns it on.

%package submit
Summary:        Warns of or refuses Slurm jobs that would strand GPUs
Requires:       %{name}%{?_isa} = %{version}-%{release}
Recommends:     %{name}-slurm%{?_isa} = %{version}-%{release}
Requires(preun): %{name}

%description submit
This package has gpufence's job_submit plugin, for the machines that run
slurmctld. Nothing changes until "gpufence setup" turns it on.

%if %{with docker}
%package docker
Summary:        Keeps Docker's containers inside their Slurm jobs
Requires:       %{name}-slurm%{?_isa} = %{version}-%{release}
Requires:       buildah
Requires:       iproute
Requires:       skopeo
Requires:       tar
Requires(preun): %{name}-slurm

%description docker
With gpufence's guard and runtime, "docker run" in a job gets that job's GPUs,
cores and memory. Nothing changes until "gpufence setup --docker" turns it on.
%endif

%prep
%autosetup

%build
%meson -Dstatic_hook=disabled %{!?with_docker:-Ddocker=disabled}
%meson_build

%install
%meson_install
# In Slurm's own folder, so that slurm.conf needs no PluginDir.
mkdir -p %{buildroot}%{_libdir}/slurm
ln -s ../gpufence/job_submit_gpufence.so %{buildroot}%{_libdir}/slurm/

# No preset is applied, so that installing enables nothing.
%preun slurm
if [ "$1" -eq 0 ]; then %{_libexecdir}/gpufence/gpufence-unwire fence; fi

%postun slurm
%systemd_postun_with_restart gpufenced.service

%preun submit
# Status 1: what is left does no harm.
if [ "$1" -eq 0 ]; then %{_bindir}/gpufence setup --remove --local --only submit || [ $? = 1 ]; fi

%if %{with docker}
%preun docker
if [ "$1" -eq 0 ]; then %{_libexecdir}/gpufence/gpufence-unwire docker; fi
%endif

%files
%license COPYING
%doc CHANGELOG.md README.md SECURITY.md docs
%{_bindir}/gpufence
%{_datadir}/bash-completion/
%{_datadir}/gpufence/
%{_datadir}/zsh/
%{_mandir}/man1/gpufence.1*
%{_mandir}/man5/gpufence.conf.5*

%files slurm
%dir %{_libdir}/gpufence
%dir %{_libexecdir}/gpufence
%{_libdir}/gpufence/spank_gpufence.so
%{_libexecdir}/gpufence/gpufence-health
%{_libexecdir}/gpufence/gpufence-hook
%{_libexecdir}/gpufence/gpufence-slurm
%{_libexecdir}/gpufence/gpufence-unwire
%{_mandir}/man8/gpufenced.8*
%{_sbindir}/gpufenced
%{_unitdir}/gpufenced.service

%files submit
%dir %{_libdir}/gpufence
%{_libdir}/gpufence/job_submit_gpufence.so
%{_libdir}/slurm/job_submit_gpufence.so

%if %{with docker}
%files docker
%config(noreplace) %{_sysconfdir}/profile.d/gpufence.sh
%{_libexecdir}/gpufence/gpufence-enter
%{_libexecdir}/gpufence/gpufence-guard
%{_libexecdir}/gpufence/gpufence-registry
%{_libexecdir}/gpufence/gpufence-relay
%{_libexecdir}/gpufence/gpufence-runtime
%endif

%changelog
* Wed Dec 30 2026 The gpufence maintainers <maintainers@gpufence.example> - 0.2.0-1
- See CHANGELOG.md.

* Sat Dec 26 2026 The gpufence maintainers <maintainers@gpufence.example> - 0.1.0-1
- Package the command, the fence, the submit plugin and the Docker guard.
