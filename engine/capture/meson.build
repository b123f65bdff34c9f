capture_deps = [model_dep, simd_dep, dependency('libzstd'), dependency('zlib')]
capture_dep = declare_dependency(
  dependencies: capture_deps,
  link_with: static_library(
    'capture',
    files(
      'block_codec.cpp',
      'csv/header.cpp',
      'csv/layout.cpp',
      'csv/numbers.cpp',
      'csv/reader.cpp',
      'csv/rows.cpp',
      'csv/stream.cpp',
      'csv/table.cpp',
      'file.cpp',
      'host_clock.cpp',
      'input.cpp',
      'paths.cpp',
      'player.cpp',
      'reader.cpp',
      'records.cpp',
      'writer.cpp',
    ),
    dependencies: capture_deps,
    gnu_symbol_visibility: 'hidden',
  ),
)
