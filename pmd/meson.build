subdir('glue')

# Each folder of a source adds its library to this list.
pmd_deps = []
subdir('sysfs')
subdir('bar')
subdir('mad')
subdir('sim')
subdir('mlx5')
subdir('netlink')
subdir('ethtool')

pmd_dep = declare_dependency(
  dependencies: [model_dep, pmd_deps],
  link_with: static_library('backends', 'backends.cpp', dependencies: [model_dep, pmd_deps]),
)
