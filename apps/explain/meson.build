explain_deps = [cli_dep, analysis_dep, json_dep, fmt]
explain_dep = declare_dependency(
  dependencies: explain_deps,
  link_with: static_library(
    'explain',
    files(
      'episode_text.cpp',
      'finding_text.cpp',
      'health_json.cpp',
      'health_text.cpp',
      'layout.cpp',
      'notes.cpp',
      'owner_text.cpp',
      'parameters.cpp',
      'report_json.cpp',
      'report_text.cpp',
      'steps_json.cpp',
      'steps_text.cpp',
      'triggers.cpp',
      'words.cpp',
    ),
    dependencies: explain_deps,
  ),
)
app_deps += explain_dep
