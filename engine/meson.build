subdir('base')
subdir('model')
subdir('sim')
subdir('ring')
subdir('simd')
subdir('capture')
subdir('analysis')
subdir('export')

# Each folder adds its library to this list.
engine_deps = [model_dep]
engine_deps += ring_dep
engine_deps += capture_dep
engine_deps += analysis_dep

engine_deps += simd_dep
engine_deps += export_dep
engine_deps += sim_dep

subdir('plan')
engine_deps += plan_dep

subdir('poll')
engine_deps += poll_dep

subdir('record')
engine_deps += record_dep
