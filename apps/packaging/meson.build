prefix = get_option('prefix')
datadir = get_option('datadir')
docdir = datadir / 'doc/rdmascope'

describe = executable(
  'describe-rdmascope',
  files(
    'describe/command_reference.cpp',
    'describe/completion.cpp',
    'describe/counter_reference.cpp',
    'describe/main.cpp',
    'describe/man_page.cpp',
    'describe/wording.cpp',
  ),
  cpp_args: '-DRDMASCOPE_VERSION="@0@"'.format(meson.project_version()),
  dependencies: commands_dep,
  override_options: ['optimization=0'],
)

foreach kind, page : {
  'man': ['rdmascope.1', get_option('mandir') / 'man1'],
  'bash': ['rdmascope', datadir / 'bash-completion/completions'],
}
  custom_target(kind, output: page[0], command: [describe, kind], capture: true, install: true, install_dir: page[1])
endforeach

install_subdir(meson.project_source_root() / 'doc', strip_directory: true, install_dir: docdir / 'manual')

config_dir = prefix / get_option('sysconfdir') / 'rdmascope'
foreach unit : ['rdmascope.service', 'rdmascope-events.service', 'rdmascope-record.service', 'rdmascope-serve.service']
  configure_file(
    input: 'systemd' / unit + '.in',
    output: unit,
    configuration: {'bindir': prefix / get_option('bindir'), 'configdir': config_dir},
    install_dir: 'lib/systemd/system',
  )
endforeach
install_data('systemd/sysusers.conf', rename: 'rdmascope.conf', install_dir: 'lib/sysusers.d')

configs = files('events.toml', 'record.toml', 'run.toml', 'serve.toml')
install_data(configs, 'systemd/bar.conf', 'systemd/fwctl.conf', 'systemd/netlink.conf', 'systemd/mad.rules', install_dir: docdir / 'examples')
meson.add_install_script('install-configs.sh', config_dir, configs)
