# The reading end is apart, since the C library is made of it alone.
ring_reader_dep = declare_dependency(
  dependencies: model_dep,
  link_with: static_library(
    'ring_reader',
    files(
      'description.cpp',
      'files.cpp',
      'locations.cpp',
      'mapping.cpp',
      'reader.cpp',
      'status.cpp',
    ),
    dependencies: model_dep,
    gnu_symbol_visibility: 'hidden',
  ),
)

ring_dep = declare_dependency(
  dependencies: ring_reader_dep,
  link_with: static_library(
    'ring',
    files(
      'directory.cpp',
      'directory_watch.cpp',
      'feed.cpp',
      'sizing.cpp',
      'tap.cpp',
      'writer.cpp',
    ),
    dependencies: ring_reader_dep,
    gnu_symbol_visibility: 'hidden',
  ),
)

subdir('client')
