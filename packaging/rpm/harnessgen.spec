# packaging/build-rpm stages the files, and defines tree, release_version, maintainer and day.
# Paths are literal because Debian's rpm lacks the macros for systemd and Python.
%global maintain /usr/libexec/harnessgen/maintain
%global __os_install_post %{nil}
%global _binary_payload w6.zstdio

Name:           harnessgen
Version:        %{release_version}
Release:        1
Summary:        Run coding agents only inside their operating hours
# harnessgen is MIT; the others are those of the bundled libraries.
License:        MIT AND BSD-2-Clause AND BSD-3-Clause AND PSF-2.0
Group:          Development/Tools
Packager:       %{maintainer}
BuildArch:      noarch
# The bundled libraries are private, and must satisfy no other package.
AutoReqProv:    no
Requires:       python3 >= 3.11
Requires:       python3dist(click) >= 8.1
Requires:       python3dist(dbus-next) >= 0.2.3
Requires:       python3dist(h11) >= 0.14
Requires:       python3dist(jinja2) >= 3.1
Requires:       python3dist(pystemd) >= 0.11
Requires:       systemd >= 252
Requires:       findutils
Requires:       tmux
Requires:       tzdata
Requires(preun): findutils, sed, systemd
Recommends:     git-core >= 2.39
Recommends:     polkit
Provides:       group(harnessgen)

%description
harnessgen turns a TOML file into systemd user units for coding agents such
as Claude Code, Codex, Crush and OpenCode. It runs each one only while it
should: inside its hours or under a lease, and below the usage limit.

Nothing is enabled for a user until they run "harnessgen install".

%install
cp -a "%{tree}/." "%{buildroot}"

%pre
if [ "$1" -gt 1 ] && [ -x %{maintain} ]; then
    %{maintain} drop-bytecode
fi

%preun
if [ "$1" -eq 0 ]; then
    %{maintain} stop-harnesses
    %{maintain} drop-bytecode
fi

# By now the files of an older version are gone.
%posttrans
%{maintain} add-group
%{maintain} compile
%{maintain} reload-units

%triggerpostun -- python3
if [ "$2" -gt 0 ]; then
    %{maintain} drop-bytecode
    %{maintain} compile
fi

%files
%license /usr/share/licenses/harnessgen
%doc /usr/share/doc/harnessgen
%doc /usr/share/man/man?/*
/usr/bin/harnessgen
/usr/lib/systemd/user/*
/usr/lib/sysusers.d/harnessgen.conf
/usr/libexec/harnessgen
/usr/share/harnessgen
/usr/share/polkit-1/rules.d/*
/usr/share/bash-completion/completions/harnessgen
/usr/share/fish/vendor_completions.d/harnessgen.fish
/usr/share/zsh/site-functions/_harnessgen

%changelog
* %{day} %{maintainer} - %{release_version}-1
- Release %{release_version}.
