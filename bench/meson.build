google_benchmark = dependency('benchmark')
rounds_dep = declare_dependency(
  dependencies: [base_dep, google_benchmark, cpp.find_library('benchmark_main')],
  link_with: static_library('rounds', 'rounds.cpp', dependencies: [base_dep, google_benchmark]),
)

# One program an area: build/bench/bench_AREA. report.py runs them all.
benchmarks = {}

foreach area, parts : benchmarks
  executable('bench_' + area, parts[0], dependencies: [parts[1], rounds_dep])
endforeach
