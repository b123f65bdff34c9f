model_dep = declare_dependency(
  dependencies: base_dep,
  link_with: static_library(
    'model',
    files(
      'catalog.cpp',
      'counter.cpp',
      'device.cpp',
      'roles.cpp',
      'schema.cpp',
      'schema_codec.cpp',
      'selection.cpp',
      'settings.cpp',
      'topology.cpp',
    ),
    dependencies: base_dep,
    gnu_symbol_visibility: 'hidden',
  ),
)
