doctor_deps = [json_dep, plan_dep, fmt]

doctor_dep = declare_dependency(
  dependencies: doctor_deps,
  link_with: static_library(
    'doctor',
    files(
      'checkup.cpp',
      'forecast.cpp',
      'json.cpp',
      'like_ports.cpp',
      'probe.cpp',
      'refresh.cpp',
      'text.cpp',
    ),
    dependencies: doctor_deps,
  ),
)
app_deps += doctor_dep
