export_deps = [capture_dep]
export_dep = declare_dependency(
  dependencies: export_deps,
  link_with: static_library(
    'export',
    files(
      'csv_writer.cpp',
      'jsonl_writer.cpp',
    ),
    dependencies: export_deps,
  ),
)
