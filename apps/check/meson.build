check_deps = [explain_dep, plan_dep, fmt]
app_deps += declare_dependency(
  dependencies: check_deps,
  link_with: static_library('check', files('json.cpp', 'sampling.cpp', 'text.cpp', 'verdict.cpp'), dependencies: check_deps),
)
