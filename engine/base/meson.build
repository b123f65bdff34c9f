base_dep = declare_dependency(
  include_directories: root_include,
  dependencies: threads,
  link_with: static_library(
    'base',
    files(
      'bus_guard.cpp',
      'error.cpp',
      'log.cpp',
      'quantity.cpp',
      'text.cpp',
      'thread.cpp',
    ),
    include_directories: root_include,
    gnu_symbol_visibility: 'hidden',
  ),
)
