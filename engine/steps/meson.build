steps_dep = declare_dependency(
  dependencies: rate_dep,
  link_with: static_library(
    'steps',
    files('delays.cpp', 'phases.cpp', 'send_log.cpp', 'steps.cpp', 'stragglers.cpp'),
    dependencies: rate_dep,
    gnu_symbol_visibility: 'hidden',
  ),
)
