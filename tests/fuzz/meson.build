# A fuzzer is slow to compile, so from the libraries of which it needs little it takes only its 'parsers'.
fuzz_groups = {
  'files': {
    'targets': ['capture', 'csv', 'frames', 'ring', 'schema', 'trace', 'trigger'],
    'sources': files('consumers.cpp', 'files.cpp'),
    'needs': [export_dep, explain_dep, ring_reader_dep],
    'parsers': files('../../engine/record/trigger.cpp', '../../engine/ring/tap.cpp'),
    'libraries': [record_dep, ring_dep],
  },
  'replies': {
    'targets': ['mad', 'netlink', 'sysfs'],
    'sources': files('replies.cpp'),
    'needs': [model_dep, fmt, dependency('libmnl')],
    'parsers': files(
      '../../pmd/mad/wire.cpp',
      '../../pmd/netlink/message.cpp',
      '../../pmd/netlink/replies.cpp',
      '../../pmd/sysfs/parse.cpp',
    ),
    'libraries': [mad_dep, netlink_dep, sysfs_dep],
  },
}

fuzz_options = get_option('fuzz') ? [] : test_options
fuzz_support = static_library('fuzz_support', 'support.cpp', dependencies: model_dep, override_options: fuzz_options)
fuzz_deps = []
foreach group, parts : fuzz_groups
  harness = declare_dependency(
    dependencies: [parts['needs'], get_option('fuzz') ? [] : parts['libraries']],
    link_with: static_library(
      'fuzz_' + group,
      parts['sources'],
      get_option('fuzz') ? parts['parsers'] : [],
      link_with: fuzz_support,
      dependencies: parts['needs'],
      override_options: fuzz_options,
    ),
  )
  fuzz_deps += harness
  foreach target : get_option('fuzz') ? parts['targets'] : []
    executable(
      'fuzz_' + target,
      'entry.cpp',
      cpp_args: '-DFUZZ_TARGET=@0@_target'.format(target),
      link_args: '-fsanitize=fuzzer',
      dependencies: harness,
    )
  endforeach
endforeach

executable('replay', 'replay.cpp', dependencies: fuzz_deps, override_options: fuzz_options)
