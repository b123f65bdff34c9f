plan_deps = [model_dep, simd_dep, dependency('hwloc', version: '>= 2.5')]

plan_dep = declare_dependency(
  dependencies: plan_deps,
  link_with: static_library(
    'plan',
    files(
      'budget.cpp',
      'census.cpp',
      'inventory.cpp',
      'placement.cpp',
      'request.cpp',
      'streams.cpp',
      'timed_read.cpp',
      'topology.cpp',
    ),
    dependencies: plan_deps,
  ),
)
