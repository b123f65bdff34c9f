umad = [glue_dep, dependency('libibumad').partial_dependency(compile_args: true)]

mad_dep = declare_dependency(
  dependencies: [model_dep, sysfs_dep, fmt, umad],
  link_with: static_library(
    'mad',
    files(
      'carrier.cpp',
      'fabric.cpp',
      'local_devices.cpp',
      'pma_driver.cpp',
      'request.cpp',
      'session.cpp',
      'source.cpp',
      'targets.cpp',
      'wire.cpp',
    ),
    dependencies: [model_dep, sysfs_dep, fmt, umad],
  ),
)
pmd_deps += mad_dep
