serve_deps = [engine_deps, fmt, threads]
serve_dep = declare_dependency(
  dependencies: serve_deps,
  link_with: static_library(
    'serve',
    files(
      'activity.cpp',
      'address.cpp',
      'collector.cpp',
      'exporter.cpp',
      'exposition.cpp',
      'http_server.cpp',
      'link_metrics.cpp',
      'node_metrics.cpp',
      'own_metrics.cpp',
      'owner_metrics.cpp',
      'snapshot_exchange.cpp',
    ),
    cpp_args: '-DRDMASCOPE_VERSION="@0@"'.format(meson.project_version()),
    dependencies: [serve_deps, dependency('libmicrohttpd'), dependency('zlib')],
  ),
)

install_data('alerts.yml', 'dashboard.json', install_dir: get_option('datadir') / 'rdmascope')
app_deps += serve_dep
