events_deps = [explain_dep, analysis_dep, fmt]
events_dep = declare_dependency(
  dependencies: events_deps,
  link_with: static_library('events', files('event_log.cpp', 'lines.cpp'), dependencies: events_deps),
)
app_deps += events_dep
