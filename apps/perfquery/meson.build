app_deps += declare_dependency(
  link_with: static_library('perfquery', files('layout.cpp', 'port_reading.cpp'), dependencies: [cli_dep, fmt]),
)
