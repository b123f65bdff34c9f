app_deps += declare_dependency(
  link_with: static_library('listing', files('json.cpp', 'listing.cpp', 'text.cpp'), dependencies: [engine_deps, fmt]),
)
