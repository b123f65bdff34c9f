cli_deps = [engine_deps, pmd_dep, fmt]

# These run once, and take three times as long to compile when optimised.
parser_lib = static_library(
  'parser',
  files('config.cpp', 'parser.cpp'),
  cpp_args: '-DRDMASCOPE_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [base_dep, dependency('CLI11'), dependency('tomlplusplus')],
  override_options: ['optimization=0'],
)

cli_dep = declare_dependency(
  dependencies: cli_deps,
  link_with: static_library(
    'cli',
    files(
      'arguments.cpp',
      'readiness.cpp',
      'session.cpp',
      'settings.cpp',
      'shared_options.cpp',
      'signals.cpp',
      'status_line.cpp',
      'times.cpp',
    ),
    dependencies: cli_deps,
    link_with: parser_lib,
  ),
)
