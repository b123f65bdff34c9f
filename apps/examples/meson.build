executable('consumer', 'consumer.c', dependencies: librdmascope_dep)
install_data('burstiness.py', 'consumer.c', install_dir: get_option('datadir') / 'doc/rdmascope/examples')
install_data(
  'record-job.sh',
  'trigger-on-nccl-timeout.sh',
  install_dir: get_option('datadir') / 'rdmascope',
  install_mode: 'rwxr-xr-x',
)
