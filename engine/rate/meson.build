rate_dep = declare_dependency(
  dependencies: model_dep,
  link_with: static_library(
    'rate',
    files('adder.cpp', 'channel.cpp', 'meter.cpp', 'readings.cpp', 'refresh.cpp', 'sample_clock.cpp'),
    dependencies: model_dep,
    gnu_symbol_visibility: 'hidden',
  ),
)
