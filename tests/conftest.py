import pytest

from support import sanitizers

pytest_plugins = ["support.skips"]


def pytest_configure(config):
    if sanitizers.sanitizer():
        config.pluginmanager.register(sanitizers)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name == "lab":
            item.add_marker(pytest.mark.lab)
