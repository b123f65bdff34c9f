pmd_deps += declare_dependency(
  dependencies: [bar_dep, sim_dep],
  link_with: static_library('sim_pmd', files('queues.cpp', 'register_file.cpp', 'sim.cpp'), dependencies: [bar_dep, sim_dep]),
)
