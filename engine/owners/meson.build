owners_deps = [model_dep, rate_dep]
owners_dep = declare_dependency(
  dependencies: owners_deps,
  link_with: static_library(
    'owners',
    files('ledger.cpp', 'psn.cpp', 'scheduler.cpp', 'streams.cpp', 'tally.cpp', 'usage.cpp'),
    dependencies: owners_deps,
    gnu_symbol_visibility: 'hidden',
  ),
)
