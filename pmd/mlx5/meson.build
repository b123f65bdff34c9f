verbs = [glue_dep, dependency('libmlx5').partial_dependency(compile_args: true)]
mlx5_dep = declare_dependency(
  dependencies: [model_dep, sysfs_dep, fmt, verbs],
  link_with: static_library(
    'mlx5_sources',
    files(
      'channel.cpp',
      'commands.cpp',
      'counter_set.cpp',
      'dcqcn.cpp',
      'devx.cpp',
      'function.cpp',
      'fwctl.cpp',
      'registers.cpp',
      'source.cpp',
    ),
    dependencies: [model_dep, sysfs_dep, fmt, verbs],
  ),
)
pmd_deps += mlx5_dep
