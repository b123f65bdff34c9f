analyze_deps = [explain_dep]
analyze_dep = declare_dependency(
  dependencies: analyze_deps,
  link_with: static_library('analyze', files('inputs.cpp'), dependencies: analyze_deps),
)
app_deps += analyze_dep
