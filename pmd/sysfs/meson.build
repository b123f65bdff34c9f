sysfs_dep = declare_dependency(
  dependencies: [model_dep, fmt],
  link_with: static_library(
    'sysfs',
    files(
      'cards.cpp',
      'discovery.cpp',
      'family.cpp',
      'file_driver.cpp',
      'files.cpp',
      'identity.cpp',
      'kept_fd.cpp',
      'netdevs.cpp',
      'parse.cpp',
      'port_settings.cpp',
      'ports.cpp',
      'sensors.cpp',
      'source.cpp',
      'unfilled.cpp',
    ),
    dependencies: [model_dep, fmt],
  ),
)
pmd_deps += sysfs_dep
