python_dir = get_option('python_dir')
if python_dir == ''
  # Where the system's Python looks under this prefix, if it does.
  python_dir = run_command(
    find_program('/usr/bin/python3', 'python3'),
    '-c',
    '''import site, sys
under = [path for path in site.getsitepackages() if path.startswith(sys.argv[1].rstrip("/") + "/lib")]
print(under[0] if under else "lib/python3/dist-packages")''',
    get_option('prefix'),
    check: true,
  ).stdout().strip()
endif

subdir('rdmascope')
