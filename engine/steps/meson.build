steps_dep = declare_dependency(
  dependencies: rate_dep,
  link_with: static_library(
    'steps',
    files('send_log.cpp'),
    dependencies: rate_dep,
    gnu_symbol_visibility: 'hidden',
  ),
)
