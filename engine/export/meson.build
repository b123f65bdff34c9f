export_deps = [analysis_dep, capture_dep, json_dep, rate_dep, fmt]
export_dep = declare_dependency(
  dependencies: export_deps,
  link_with: static_library(
    'export',
    files(
      'csv_writer.cpp',
      'excerpt.cpp',
      'output_file.cpp',
      'trace.cpp',
      'trace_outline.cpp',
      'trace_writer.cpp',
      'jsonl_writer.cpp',
    ),
    dependencies: export_deps,
  ),
)
