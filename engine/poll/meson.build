# A shared EAL loads every installed poll-mode driver at start-up. Linked statically and alone it has none, so it starts
# at once and has no code that could claim a NIC.
dpdk_headers = dependency('libdpdk').partial_dependency(compile_args: true, includes: true).as_system()
dpdk_libdir = dependency('libdpdk').get_variable('libdir')
eal_libs = []
foreach name : ['eal', 'telemetry', 'kvargs', 'argparse', 'log']
  # The last two were split off after 22.11.
  eal_libs += cpp.find_library('rte_' + name, dirs: dpdk_libdir, static: true, required: name not in ['argparse', 'log'])
endforeach
foreach name : ['numa', 'bsd', 'archive', 'dl']
  eal_libs += cpp.find_library(name, required: false)
endforeach

poll_deps = [owners_dep, plan_dep, ring_dep, simd_dep, fmt, eal_libs]

poll_dep = declare_dependency(
  dependencies: poll_deps,
  link_with: static_library(
    'poll',
    files(
      'card_manager.cpp',
      'clock.cpp',
      'control_thread.cpp',
      'device_log.cpp',
      'device_manager.cpp',
      'eal.cpp',
      'engine.cpp',
      'owner_rings.cpp',
      'owner_watch.cpp',
      'poller.cpp',
      'poller_pool.cpp',
      'stream.cpp',
      'stream_set.cpp',
      'supervisor.cpp',
      'telemetry.cpp',
      'timebase.cpp',
    ),
    dependencies: [poll_deps, dpdk_headers],
  ),
)

# For tests and benchmarks that step a Stream themselves: its clock is DPDK's.
poll_internals_dep = declare_dependency(dependencies: [poll_dep, dpdk_headers])
