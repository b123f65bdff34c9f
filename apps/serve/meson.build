serve_deps = [engine_deps, fmt, threads]

# The library's header takes long to optimise, and its work is done in its shared object.
http_lib = static_library(
  'http',
  'http_server.cpp',
  dependencies: [base_dep, dependency('cpp-httplib', include_type: 'system')],
  override_options: ['optimization=0'],
)

serve_dep = declare_dependency(
  dependencies: serve_deps,
  link_with: static_library(
    'serve',
    files(
      'activity.cpp',
      'address.cpp',
      'collector.cpp',
      'connections.cpp',
      'exporter.cpp',
      'exposition.cpp',
      'link_metrics.cpp',
      'node_metrics.cpp',
      'own_metrics.cpp',
      'owner_metrics.cpp',
      'snapshot_exchange.cpp',
    ),
    cpp_args: '-DRDMASCOPE_VERSION="@0@"'.format(meson.project_version()),
    dependencies: serve_deps,
    link_with: http_lib,
  ),
)

install_data('alerts.yml', 'dashboard.json', install_dir: get_option('datadir') / 'rdmascope')
app_deps += serve_dep
