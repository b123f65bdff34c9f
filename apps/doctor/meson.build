doctor_deps = [json_dep, plan_dep, sysfs_dep, fmt]

doctor_dep = declare_dependency(
  dependencies: doctor_deps,
  link_with: static_library(
    'doctor',
    files(
      'anonymiser.cpp',
      'checkup.cpp',
      'forecast.cpp',
      'host.cpp',
      'json.cpp',
      'like_ports.cpp',
      'probe.cpp',
      'refresh.cpp',
      'report.cpp',
      'text.cpp',
    ),
    cpp_args: '-DRDMASCOPE_VERSION="@0@"'.format(meson.project_version()),
    dependencies: doctor_deps,
  ),
)
app_deps += doctor_dep
