top_deps = [cli_dep, engine_deps, explain_dep, fmt]

top_dep = declare_dependency(
  dependencies: top_deps,
  link_with: static_library(
    'top',
    files(
      'canvas.cpp',
      'chart.cpp',
      'columns.cpp',
      'detail_pane.cpp',
      'episodes_pane.cpp',
      'log_tail.cpp',
      'monitor.cpp',
      'owners_pane.cpp',
      'plain.cpp',
      'screen.cpp',
      'table_pane.cpp',
      'terminal.cpp',
      'trend.cpp',
      'view.cpp',
      'watch.cpp',
    ),
    dependencies: [top_deps, dependency('ncursesw')],
  ),
)
app_deps += top_dep
