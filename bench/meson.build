google_benchmark = dependency('benchmark')
rounds_dep = declare_dependency(
  dependencies: [base_dep, google_benchmark, cpp.find_library('benchmark_main')],
  link_with: static_library('rounds', 'rounds.cpp', dependencies: [base_dep, google_benchmark]),
)

# One program an area: build/bench/bench_AREA. report.py runs them all.
benchmarks = {}
benchmarks += {'sysfs': [files('sysfs.cpp'), [sysfs_dep, poll_internals_dep]]}
in_ibsim = declare_dependency(compile_args: '-DFABRIC_SCRIPT="@0@"'.format(meson.project_source_root() / 'tests/lab/ibsim/fabric.py'))
benchmarks += {'mad': [files('mad.cpp'), [mad_dep, mad_libraries, in_ibsim]]}
benchmarks += {'kernels': [files('kernels.cpp'), simd_dep]}
benchmarks += {'tick': [files('tick.cpp'), [poll_internals_dep, bar_tree_dep]]}
benchmarks += {'engine': [files('engine.cpp'), [poll_dep, pmd_dep, bar_tree_dep, child_dep]]}
benchmarks += {'pacing': [files('pacing.cpp'), [poll_internals_dep, bar_tree_dep, librdmascope_dep]]}
benchmarks += {'devx': [files('devx.cpp'), [declare_dependency(link_with: fake_mlx5), mlx5_dep, poll_internals_dep]]}
benchmarks += {'capture': [files('capture.cpp'), [record_dep, poll_dep, pmd_dep]]}
executable('busy_fleet', 'busy_fleet.cpp', dependencies: [capture_dep, fmt])

# This one needs a kernel with Soft-RoCE, so bench_netlink is a script that runs it in the lab's guest.
executable('netlink_in_guest', 'netlink.cpp', dependencies: [netlink_dep, poll_internals_dep, rounds_dep])
configure_file(
  input: 'netlink.sh',
  output: 'bench_netlink',
  configuration: {'SOURCE': meson.project_source_root(), 'BUILD': meson.project_build_root()},
)
# Debian describes iceoryx to CMake only, and keeps its headers under their version.
iceoryx_headers = run_command('sh', '-c', 'ls -d /usr/include/iceoryx/v* | tail -n 1', check: true).stdout().strip()
ring_peers = declare_dependency(
  compile_args: iceoryx_headers == '' ? [] : ['-isystem', iceoryx_headers],
  # The pool's driver registers itself, so nothing refers to it.
  link_args: ['-Wl,--whole-archive', dpdk_libdir / 'librte_mempool_ring.a', '-Wl,--no-whole-archive'],
  dependencies: [
    cpp.find_library('iceoryx_binding_c'),
    cpp.find_library('rte_mempool', dirs: dpdk_libdir, static: true),
    cpp.find_library('rte_ring', dirs: dpdk_libdir, static: true),
    eal_libs,
    dpdk_headers,
  ],
)
benchmarks += {
  'ring': [
    files('iceoryx_peer.cpp', 'ring_latency.cpp', 'ring_readers.cpp'),
    [ring_dep, plan_dep, librdmascope_dep, child_dep, ring_peers],
  ],
}
foreach area : ['analysis', 'connectx', 'idle', 'node_exporter']
  configure_file(
    input: area + '.py',
    output: 'bench_' + area,
    configuration: {'SOURCE': meson.project_source_root(), 'BUILD': meson.project_build_root()},
  )
endforeach

foreach area, parts : benchmarks
  executable('bench_' + area, parts[0], dependencies: [parts[1], rounds_dep])
endforeach
