project(
  'rdmascope',
  ['c', 'cpp'],
  version: '0.2.0',
  license: 'BSD-3-Clause',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'cpp_std=gnu++20', 'debug=false', 'optimization=2', 'warning_level=2'],
)

cpp = meson.get_compiler('cpp')
# Tables name the fields that differ from the defaults. GCC 12 sees overlaps inside std::string that are not there, and
# takes the files of a unity build for headers.
add_project_arguments(
  cpp.get_supported_arguments('-Wshadow=local', '-Wno-missing-field-initializers', '-Wno-restrict', '-Wno-subobject-linkage'),
  language: 'cpp',
)

if host_machine.cpu_family() == 'aarch64'
  # Fused multiply-adds round differently, and one capture must give the same figures on Arm as on x86.
  add_project_arguments('-ffp-contract=off', language: 'cpp')
endif

root_include = include_directories('.')
threads = dependency('threads')
fmt = dependency('fmt')
if fmt.version().version_compare('>= 12')
  add_project_arguments('-DFMT_DEPRECATED_HEAVY_CORE', language: 'cpp')  # Keeps fmt::format in <fmt/core.h>.
endif

subdir('engine')
subdir('pmd')
subdir('apps')

rdmascope = executable('rdmascope', 'apps/main.cpp', dependencies: commands_dep, install: true)

if get_option('tests')
  subdir('tests')
  subdir('bench')
elif get_option('fuzz')
  subdir('tests/fuzz')
endif
