ethtool_needs = [model_dep, sysfs_dep, fmt, dependency('libmnl')]
ethtool_dep = declare_dependency(
  dependencies: ethtool_needs,
  link_with: static_library(
    'ethtool',
    files(
      'discovery.cpp',
      'fec.cpp',
      'link_settings.cpp',
      'netdev.cpp',
      'query.cpp',
      'source.cpp',
      'statistics_driver.cpp',
      'table.cpp',
    ),
    dependencies: ethtool_needs,
  ),
)
pmd_deps += ethtool_dep
