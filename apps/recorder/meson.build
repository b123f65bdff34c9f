recorder_deps = [cli_dep, engine_deps, fmt]
app_deps += declare_dependency(
  dependencies: recorder_deps,
  link_with: static_library('recorder', files('recorder.cpp'), dependencies: recorder_deps),
)
