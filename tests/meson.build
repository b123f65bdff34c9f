# Unoptimised, since compiling GoogleTest's macros takes far longer than running them.
test_options = ['optimization=0']
test_deps = [dependency('gtest_main'), dependency('gmock'), dependency('rapidcheck')]

subdir('support')
subdir('unit')
subdir('fuzz')
