compare_deps = [explain_dep, report_dep, fmt]
compare_dep = declare_dependency(
  dependencies: compare_deps,
  link_with: static_library(
    'compare',
    files('comparison.cpp', 'json.cpp', 'limit.cpp', 'page.cpp', 'text.cpp', 'words.cpp'),
    dependencies: compare_deps,
  ),
)
app_deps += compare_dep
