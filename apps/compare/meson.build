compare_deps = [explain_dep, report_dep, fmt]
app_deps += declare_dependency(
  dependencies: compare_deps,
  link_with: static_library(
    'compare',
    files('comparison.cpp', 'json.cpp', 'limit.cpp', 'page.cpp', 'text.cpp', 'words.cpp'),
    dependencies: compare_deps,
  ),
)
