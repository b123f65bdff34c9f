netlink_needs = [model_dep, sysfs_dep, fmt, threads, dependency('libmnl')]
netlink_dep = declare_dependency(
  dependencies: netlink_needs,
  link_with: static_library(
    'netlink',
    files(
      'counter_driver.cpp',
      'discovery.cpp',
      'message.cpp',
      'optional_counters.cpp',
      'processes.cpp',
      'qp_sets.cpp',
      'queries.cpp',
      'queue_reader.cpp',
      'replies.cpp',
      'socket.cpp',
      'source.cpp',
    ),
    dependencies: netlink_needs,
  ),
)
pmd_deps += netlink_dep
