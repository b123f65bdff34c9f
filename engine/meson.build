subdir('base')
subdir('model')
subdir('simd')
subdir('ring')
subdir('sim')
subdir('plan')
subdir('poll')
subdir('capture')
subdir('rate')
subdir('steps')
subdir('analysis')
subdir('record')
subdir('export')

engine_deps = [
  model_dep,
  simd_dep,
  ring_dep,
  sim_dep,
  plan_dep,
  poll_dep,
  capture_dep,
  rate_dep,
  steps_dep,
  analysis_dep,
  record_dep,
  export_dep,
]
