info_deps = [explain_dep, capture_dep, fmt]
info_dep = declare_dependency(
  dependencies: info_deps,
  link_with: static_library('info', files('json.cpp', 'settings.cpp', 'summary.cpp', 'text.cpp'), dependencies: info_deps),
)
app_deps += info_dep
