# dlopen() is in the C library since glibc 2.34.
glue_dep = declare_dependency(
  dependencies: base_dep,
  link_with: static_library('glue', 'library.cpp', dependencies: [base_dep, fmt]),
)
