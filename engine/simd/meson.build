highway = dependency('libhwy')

simd_dep = declare_dependency(
  dependencies: [model_dep, highway],
  link_with: static_library(
    'simd',
    files(
      'extender.cpp',
      'kernels.cpp',
      'pma_view.cpp',
    ),
    dependencies: [model_dep, highway],
    gnu_symbol_visibility: 'hidden',
  ),
)
