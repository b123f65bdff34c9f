bar_tree_dep = declare_dependency(
  dependencies: bar_dep,
  link_with: static_library('bar_tree', 'bar_tree.cpp', dependencies: bar_dep, override_options: test_options),
)

fake_mlx5 = shared_library('fake_mlx5', 'fake_mlx5.cpp', include_directories: root_include)
# Doubles for LD_PRELOAD.
shared_module('slow_disk', 'slow_disk.c')
shared_module('failing_reads', 'failing_reads.c', c_args: '-D_GNU_SOURCE')
shared_module('ethtool_double', 'ethtool_double.c', c_args: '-D_GNU_SOURCE')
mad_libraries = [dependency('libibmad'), dependency('libibumad')]
shared_library('umad_double', 'umad_double.c', dependencies: [mad_libraries, threads])
shared_module('count_allocations', 'count_allocations.c', c_args: '-fno-builtin')
child_dep = declare_dependency(
  dependencies: base_dep,
  link_with: static_library('child', 'child.cpp', dependencies: base_dep, override_options: test_options),
)
executable('qp_traffic', 'qp_traffic.c', dependencies: [dependency('libibverbs'), threads])
