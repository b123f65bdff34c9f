dygraphs = get_option('dygraphs')
if not import('fs').is_file(dygraphs / 'dygraph.min.js')
  error('dygraph.min.js is not in ' + dygraphs + ': install libjs-dygraphs, or name its folder with -Ddygraphs=DIR')
endif

# The pages go into the binary, so that a report needs nothing from the machine that writes it.
page_sources = []
foreach page : ['report', 'compare']
  page_sources += custom_target(
    input: ['embed.py', 'page' / page + '.html'],
    output: page + '_template.cpp',
    depfile: page + '_template.d',
    command: [find_program('python3'), '@INPUT@', dygraphs, '@OUTPUT@', '@DEPFILE@'],
  )
endforeach

# A library of their own, so that a change to a script compiles nothing else.
pages = static_library('pages', page_sources, dependencies: base_dep)

report_deps = [engine_deps, explain_dep, fmt]
report_dep = declare_dependency(
  dependencies: report_deps,
  link_with: static_library(
    'report',
    files('destination.cpp', 'html.cpp', 'page_data.cpp', 'plot_data.cpp'),
    link_with: pages,
    dependencies: report_deps,
  ),
)
app_deps += report_dep
