subdir('base')
subdir('model')
subdir('capture')

# Each folder adds its library to this list.
engine_deps = [model_dep]
engine_deps += capture_dep
