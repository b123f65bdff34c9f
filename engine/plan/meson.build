plan_deps = [model_dep, simd_dep, fmt, dependency('hwloc', version: '>= 2.5')]

plan_dep = declare_dependency(
  dependencies: plan_deps,
  link_with: static_library(
    'plan',
    files(
      'budget.cpp',
      'inventory.cpp',
      'placement.cpp',
      'probe.cpp',
      'prober.cpp',
      'request.cpp',
      'scan.cpp',
      'streams.cpp',
      'timed_read.cpp',
      'topology.cpp',
    ),
    dependencies: plan_deps,
  ),
)
