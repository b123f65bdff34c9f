from support import sanitizers


def pytest_configure(config):
    if sanitizers.sanitizer():
        config.pluginmanager.register(sanitizers)
