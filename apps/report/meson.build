dygraphs = get_option('dygraphs')
if not import('fs').is_file(dygraphs / 'dygraph.min.js')
  error('dygraph.min.js is not in ' + dygraphs + ': install libjs-dygraphs, or name its folder with -Ddygraphs=DIR')
endif

# The page goes into the binary, so that a report needs nothing from the machine that writes it.
page_source = custom_target(
  input: ['embed.py', 'page/page.html'],
  output: 'page_template.cpp',
  depfile: 'page_template.d',
  command: [find_program('python3'), '@INPUT@', dygraphs, '@OUTPUT@', '@DEPFILE@'],
)

report_deps = [engine_deps, explain_dep, fmt]
report_dep = declare_dependency(
  dependencies: report_deps,
  link_with: static_library(
    'report',
    files('destination.cpp', 'html.cpp', 'page_data.cpp'),
    page_source,
    dependencies: report_deps,
  ),
)
app_deps += report_dep
