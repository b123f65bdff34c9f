subdir('cli')

# What the commands build on. The folders below add their libraries to it.
app_deps = [cli_dep, pmd_dep, engine_deps, fmt]
subdir('doctor')
subdir('explain')
subdir('events')
subdir('check')
subdir('info')
subdir('analyze')
subdir('listing')
subdir('perfquery')
subdir('recorder')
subdir('report')
subdir('compare')
subdir('serve')
subdir('top')
subdir('who')

subdir('commands')
subdir('examples')
subdir('python')
subdir('packaging')
