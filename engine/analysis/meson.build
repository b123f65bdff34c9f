analysis_deps = [model_dep, capture_dep, rate_dep, steps_dep]
analysis_dep = declare_dependency(
  dependencies: analysis_deps,
  link_with: static_library(
    'analysis',
    files(
      'analyzer.cpp',
      'burst_finder.cpp',
      'causes.cpp',
      'conditions.cpp',
      'dip_finder.cpp',
      'files.cpp',
      'findings.cpp',
      'health.cpp',
      'fleet.cpp',
      'host_files.cpp',
      'measure.cpp',
      'peers.cpp',
      'plotter.cpp',
      'port_totals.cpp',
      'series.cpp',
      'siblings.cpp',
      'tracker.cpp',
      'traffic_stats.cpp',
    ),
    dependencies: analysis_deps,
    gnu_symbol_visibility: 'hidden',
  ),
)
