bar_tree_dep = declare_dependency(
  dependencies: bar_dep,
  link_with: static_library('bar_tree', 'bar_tree.cpp', dependencies: bar_dep, override_options: test_options),
)
