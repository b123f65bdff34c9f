subdir('base')
subdir('model')

# Each folder adds its library to this list.
engine_deps = [model_dep]
