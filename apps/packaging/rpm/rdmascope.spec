# For pack-rpm.sh, which has laid out the files already.
%global __os_install_post %{nil}
%global _build_id_links none
%global _buildhost localhost
%global _binary_filedigest_algorithm 8
%global use_source_date_epoch_as_buildtime 1
%global clamp_mtime_to_source_date_epoch 1
# The Python module is optional, and its own library is private.
%global __requires_exclude ^python
%global __provides_exclude_from ^%{module}/

Name: rdmascope
Version: %{our_version}
Release: 1
Summary: Oscilloscope for RDMA ports
License: BSD-3-Clause
Requires(post): /usr/bin/systemd-sysusers
# By file, so that the distribution's packages serve as well as NVIDIA's.
Recommends: libmlx5.so.1()(64bit), libibumad.so.3()(64bit)
Recommends: python3-numpy

%description
Polls the counters of InfiniBand, RoCE and iWARP NICs at up to microsecond
periods, and publishes them in shared memory. It shows them live, records them,
finds congestion episodes and their causes, and serves Prometheus metrics.

This package has the command, four systemd services that are off until enabled,
the C library with its headers, and the Python module.

%install
cp -a %{staged}/. %{buildroot}

%files
%dir /etc/rdmascope
%config(noreplace) /etc/rdmascope/*.toml
/usr/bin/rdmascope
/usr/include/rdmascope.*
/usr/lib/systemd/system/*
/usr/lib/sysusers.d/*
/usr/lib64/librdmascope.so*
/usr/lib64/pkgconfig/*
%{module}
/usr/share/bash-completion/completions/*
/usr/share/rdmascope
%doc /usr/share/doc/rdmascope
%doc /usr/share/man/man1/*
%license /usr/share/licenses/rdmascope

# The scriptlets are the .deb's. rpm gives them the number of versions that will be installed, and dpkg a word.
# RHEL's glibc runs ldconfig by itself.
%post
if [ "$1" = 1 ]; then set -- configure; else set -- configure upgrade; fi
%include %{debian}/postinst

%preun
rm -rf %{module}/__pycache__
if [ "$1" = 0 ]; then set -- remove; else set -- upgrade; fi
%include %{debian}/prerm

%postun
if [ "$1" = 0 ]; then set -- remove; else set -- upgrade; fi
%include %{debian}/postrm
