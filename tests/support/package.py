"""Builds the .deb."""
import subprocess
from pathlib import Path

from support.product import BUILD, ROOT


def build_deb(folder, wrapper=()):
    command = [*wrapper, ROOT / "apps/packaging/build-deb.sh", BUILD, folder]
    return Path(subprocess.check_output(command, text=True).strip())
