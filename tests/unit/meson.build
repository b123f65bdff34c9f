# One program an area: build/tests/unit/test_AREA. tests/test_units.py runs every case of each.
unit_tests = {}

unit_tests += {'base': [files('base/json_test.cpp', 'base/quantity_test.cpp', 'base/text_test.cpp'), json_dep]}
unit_tests += {
  'analysis': [
    files(
      'analysis/accuracy_test.cpp',
      'analysis/analyzer_test.cpp',
      'analysis/events_test.cpp',
      'analysis/health_test.cpp',
      'analysis/topology_test.cpp',
    ),
    [events_dep, record_dep, sim_dep],
  ],
}
unit_tests += {'simd': [files('simd/rules_test.cpp', 'simd/targets_test.cpp'), simd_dep]}
unit_tests += {'plan': [files('plan/budget_test.cpp', 'plan/plan_test.cpp'), plan_dep]}
unit_tests += {'poll': [files('poll/stream_test.cpp', 'poll/supervisor_test.cpp', 'poll/time_test.cpp'), poll_internals_dep]}
unit_tests += {'doctor': [files('doctor/refresh_test.cpp'), doctor_dep]}
unit_tests += {'sim': [files('sim/demo_test.cpp', 'sim/play_test.cpp'), [sim_dep, pmd_dep]]}
unit_tests += {'top': [files('top/top_test.cpp'), top_dep]}
unit_tests += {
  'ring': [
    files('ring/client_test.cpp', 'ring/directory_test.cpp', 'ring/feed_test.cpp', 'ring/harness.cpp', 'ring/protocol_test.cpp'),
    [ring_dep, librdmascope_dep, child_dep],
  ],
}
unit_tests += {'bar': [files('bar/bus_guard_test.cpp', 'bar/reader_test.cpp'), bar_tree_dep]}
unit_tests += {'sysfs': [files('sysfs/sysfs_test.cpp'), sysfs_dep]}
exports_doubles = declare_dependency(link_args: '-rdynamic')
unit_tests += {'mad': [files('mad/mad_test.cpp', '../support/umad_double.c'), [mad_dep, mad_libraries, exports_doubles]]}
unit_tests += {'serve': [files('serve/collector_test.cpp', 'serve/http_server_test.cpp'), serve_dep]}
unit_tests += {
  'capture': [files('capture/csv_test.cpp', 'capture/flight_test.cpp', 'capture/format_test.cpp'), [export_dep, record_dep]],
}
unit_tests += {'netlink': [files('netlink/netlink_test.cpp', '../support/allocations.cpp'), netlink_dep]}
unit_tests += {'owners': [files('owners/kernel_double.cpp', 'owners/owners_test.cpp'), [owners_dep, netlink_dep, plan_dep]]}
unit_tests += {'ethtool': [files('ethtool/ethtool_test.cpp', '../support/allocations.cpp'), ethtool_dep]}

foreach area, parts : unit_tests
  executable('test_' + area, parts[0], dependencies: [parts[1], test_deps], override_options: test_options)
endforeach

# Optimised, since it takes a million steps.
executable('test_model', 'poll/model_test.cpp', dependencies: [poll_internals_dep, rate_dep, test_deps])
