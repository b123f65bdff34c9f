commands_dep = declare_dependency(
  dependencies: app_deps,
  link_with: static_library(
    'commands',
    files(
      'analyze.cpp',
      'commands.cpp',
      'doctor.cpp',
      'dump.cpp',
      'export.cpp',
      'info.cpp',
      'record.cpp',
      'run.cpp',
      'list.cpp',
      'pma.cpp',
      'serve.cpp',
      'counters.cpp',
      'simulate.cpp',
      'top.cpp',
    ),
    dependencies: app_deps,
  ),
)
