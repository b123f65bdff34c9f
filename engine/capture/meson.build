libcsv = meson.get_compiler('cpp').find_library('csv', has_headers: 'csv.h')
capture_deps = [model_dep, simd_dep, fmt, libcsv, dependency('libzstd'), dependency('zlib')]
capture_dep = declare_dependency(
  dependencies: capture_deps,
  link_with: static_library(
    'capture',
    files(
      'block_codec.cpp',
      'csv/columns.cpp',
      'csv/header.cpp',
      'csv/layout.cpp',
      'csv/numbers.cpp',
      'csv/reader.cpp',
      'csv/rows.cpp',
      'csv/stream.cpp',
      'csv/table.cpp',
      'csv/times.cpp',
      'contents.cpp',
      'directory.cpp',
      'file.cpp',
      'host_clock.cpp',
      'input.cpp',
      'overlaps.cpp',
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
