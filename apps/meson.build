subdir('cli')

# Each folder that commands build on adds its library to this list.
app_deps = [cli_dep, pmd_dep, engine_deps, fmt]

subdir('top')
app_deps += top_dep

subdir('doctor')
app_deps += doctor_dep

subdir('listing')
subdir('perfquery')
subdir('commands')
subdir('examples')
