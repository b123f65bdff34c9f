verbs = [dependency('libibverbs'), dependency('libmlx5')]
devx_dep = declare_dependency(
  dependencies: [model_dep, sysfs_dep, fmt, verbs],
  link_with: static_library(
    'devx',
    files('commands.cpp', 'counter_set.cpp', 'devx.cpp', 'firmware.cpp', 'function.cpp'),
    dependencies: [model_dep, sysfs_dep, fmt, verbs],
  ),
)
pmd_deps += devx_dep
