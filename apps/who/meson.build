who_deps = [cli_dep, engine_deps, explain_dep, fmt]
app_deps += declare_dependency(
  dependencies: who_deps,
  link_with: static_library('who', files('json.cpp', 'measure.cpp', 'text.cpp'), dependencies: who_deps),
)
