json_deps = [base_dep, dependency('nlohmann_json')]
json_dep = declare_dependency(
  dependencies: json_deps,
  link_with: static_library('json', 'json.cpp', dependencies: json_deps, gnu_symbol_visibility: 'hidden'),
)
