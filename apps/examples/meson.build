executable('consumer', 'consumer.c', dependencies: librdmascope_dep)
install_data('burstiness.py', 'consumer.c', install_dir: get_option('datadir') / 'doc/rdmascope/examples')
