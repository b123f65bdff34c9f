# What the Python module's capture library shares with librdmascope.
c_support_dep = declare_dependency(
  dependencies: ring_reader_dep,
  link_with: static_library(
    'c_support',
    files('c_types.cpp', 'failure.cpp'),
    dependencies: ring_reader_dep,
    gnu_symbol_visibility: 'hidden',
  ),
)

# The first number is the ABI's, and changes only with a break. The second grows with each node of version.map.
librdmascope = shared_library(
  'rdmascope',
  files('listing.cpp', 'reader_api.cpp', 'streams_api.cpp'),
  version: '1.1.0',
  cpp_args: ['-DRDMASCOPE_VERSION="@0@"'.format(meson.project_version()), '-fno-semantic-interposition'],
  dependencies: c_support_dep,
  # Never unloaded, since its SIGBUS handler would be left dangling.
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'version.map', '-Wl,-z,nodelete'],
  link_depends: 'version.map',
  install: true,
)
librdmascope_dep = declare_dependency(include_directories: '.', link_with: librdmascope)

install_headers('rdmascope.h', 'rdmascope.hpp')
import('pkgconfig').generate(
  name: 'rdmascope',
  description: 'Reads the RDMA counters that rdmascope publishes in shared memory',
  version: meson.project_version(),
  libraries: ['-L${libdir}', '-lrdmascope'],
)
