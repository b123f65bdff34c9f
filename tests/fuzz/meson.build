# Unoptimised in the ordinary build, which only replays the inputs.
fuzz_options = get_option('fuzz') ? [] : test_options
fuzz_needs = [compare_dep, info_dep, recorder_dep, serve_dep]
fuzz_dep = declare_dependency(
  dependencies: fuzz_needs,
  link_args: '-Wl,--wrap=send,--wrap=recv,--wrap=ioctl',
  link_with: static_library(
    'fuzz_targets',
    files('consumers.cpp', 'files.cpp', 'replies.cpp', 'support.cpp', 'texts.cpp'),
    dependencies: fuzz_needs,
    override_options: fuzz_options,
  ),
)

executable('replay', 'replay.cpp', dependencies: fuzz_dep, override_options: fuzz_options)
if get_option('fuzz')
  executable('fuzzer', 'entry.cpp', link_args: '-fsanitize=fuzzer', dependencies: fuzz_dep)
endif
