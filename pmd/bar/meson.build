bar_dep = declare_dependency(
  dependencies: [model_dep, fmt],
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
      'source.cpp',
    ),
    dependencies: [model_dep, fmt],
  ),
)
pmd_deps += bar_dep
