sim_dep = declare_dependency(
  dependencies: model_dep,
  link_with: static_library(
    'sim',
    files(
      'fabric.cpp',
      'job.cpp',
      'nic.cpp',
      'play.cpp',
      'scenario.cpp',
      'stream.cpp',
      'tape.cpp',
      'training.cpp',
      'truth.cpp',
    ),
    dependencies: [json_dep, model_dep, fmt],
  ),
)
