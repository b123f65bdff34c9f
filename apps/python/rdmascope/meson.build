# build/apps/python is on a developer's PYTHONPATH as the installed directory is on a user's: both hold the sources,
# the capture library and a relative link to librdmascope, so the module works under any prefix.
package_dir = python_dir / 'rdmascope'

foreach source : [
  '__init__.py',
  '_capture.py',
  '_frames.py',
  '_native.py',
  '_ring.py',
  '_schema.py',
  '_selection.py',
  '_table.py',
  'py.typed',
]
  import('fs').copyfile(source, install: true, install_dir: package_dir, install_tag: 'python-runtime')
endforeach

# Apart from librdmascope, so that reading rings needs no zstd.
shared_library(
  'rdmascope-capture',
  'capture_api.cpp',
  dependencies: [c_support_dep, capture_dep],
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'capture_api.map',
  link_depends: 'capture_api.map',
  install: true,
  install_dir: package_dir,
  install_tag: 'python-runtime',
)

soname = 'librdmascope.so.1'
custom_target(input: librdmascope, output: soname, command: ['ln', '-sfr', '@INPUT@', '@OUTPUT@'], build_by_default: true)
path_to_library = run_command(
  ['realpath', '--canonicalize-missing', '--no-symlinks', '--relative-to', get_option('prefix') / package_dir],
  get_option('prefix') / get_option('libdir') / soname,
  check: true,
).stdout().strip()
install_symlink(soname, pointing_to: path_to_library, install_dir: package_dir, install_tag: 'python-runtime')
