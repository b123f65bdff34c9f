record_dep = declare_dependency(
  dependencies: [capture_dep, rate_dep],
  link_with: static_library(
    'record',
    files(
      'archive.cpp',
      'file_names.cpp',
      'file_series.cpp',
      'flight_recorder.cpp',
      'spool.cpp',
      'trigger.cpp',
      'watch.cpp',
    ),
    dependencies: [capture_dep, rate_dep],
  ),
)
