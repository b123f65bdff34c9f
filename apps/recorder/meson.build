recorder_deps = [cli_dep, explain_dep, engine_deps, fmt]
recorder_dep = declare_dependency(
  dependencies: recorder_deps,
  link_with: static_library(
    'recorder',
    files(
      'deadline_counter.cpp',
      'recorder.cpp',
      'trigger_call.cpp',
      'trigger_listener.cpp',
      'trigger_relay.cpp',
      'trigger_socket.cpp',
    ),
    dependencies: recorder_deps,
  ),
)
app_deps += recorder_dep
