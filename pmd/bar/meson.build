bar_dep = declare_dependency(
  dependencies: sysfs_dep,
  link_with: static_library(
    'bar',
    files(
      'block_index.cpp',
      'discovery.cpp',
      'family.cpp',
      'mapping.cpp',
      'pci_function.cpp',
      'reader.cpp',
      'register_map.cpp',
      'reset_memory.cpp',
      'source.cpp',
    ),
    dependencies: sysfs_dep,
  ),
)
pmd_deps += bar_dep
