analysis_deps = [model_dep, capture_dep, fmt]
analysis_dep = declare_dependency(
  dependencies: analysis_deps,
  link_with: static_library(
    'analysis',
    files(
      'analyzer.cpp',
      'cadence.cpp',
      'channel.cpp',
      'diagnosis.cpp',
      'dip_finder.cpp',
      'files.cpp',
      'fleet.cpp',
      'grouping.cpp',
      'meter.cpp',
      'plotter.cpp',
      'render_json.cpp',
      'render_text.cpp',
      'series.cpp',
      'spell_finder.cpp',
      'symptom.cpp',
      'tracker.cpp',
      'traffic_stats.cpp',
      'wording.cpp',
    ),
    dependencies: analysis_deps,
    gnu_symbol_visibility: 'hidden',
  ),
)
