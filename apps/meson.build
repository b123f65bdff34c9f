subdir('cli')

# Each folder that commands build on adds its library to this list.
app_deps = [cli_dep, pmd_dep, engine_deps, fmt]

subdir('top')
app_deps += top_dep

subdir('doctor')
app_deps += doctor_dep

subdir('listing')
subdir('perfquery')
subdir('report')
app_deps += report_dep

subdir('serve')
app_deps += serve_dep

subdir('commands')
subdir('examples')
subdir('python')
subdir('packaging')
