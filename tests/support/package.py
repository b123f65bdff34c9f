"""Packs the ordinary build, as ./dev dist packs its own."""
import subprocess
from pathlib import Path

from support.product import BUILD, ROOT

PACKAGING = ROOT / "apps/packaging"


def stage(folder, wrapper=()):
    subprocess.run([*wrapper, PACKAGING / "stage.sh", BUILD, folder / "tree"], check=True)
    return folder / "tree"


def pack(kind, tree, folder, wrapper=()):
    return Path(subprocess.check_output([*wrapper, PACKAGING / f"pack-{kind}.sh", tree, folder], text=True).strip())


def install_wheel(wheel, folder):
    """Installs it in a new virtual environment that has Debian's NumPy and pip. Returns that environment's python."""
    python = folder / "venv/bin/python"
    subprocess.run(["/usr/bin/python3", "-m", "venv", "--system-site-packages", "--without-pip", folder / "venv"],
                   check=True)
    subprocess.run([python, "-I", "-m", "pip", "--isolated", "install", "--quiet", "--no-index", wheel], check=True)
    return python
