"""A terminal for a test: a shell in a tmux server of its own."""
import shlex
import subprocess
from contextlib import contextmanager
from pathlib import Path

from support.product import PATIENCE, command, wait_for

# Its last line tells the exit status, and whether the terminal's modes are as they were.
SCRIPT = """ulimit -c 0; trap : INT; before=$(stty -g); echo shell
sh -c 'echo $$ >pid; exec "$@"' - {command}; status=$?
[ "$before" = "$(stty -g)" ] && echo "exit $status, modes kept" || echo "exit $status, modes changed"
read -r _"""


class Terminal:
    def __init__(self, directory):
        self.directory = Path(directory)

    def tmux(self, *args):
        # The socket's path is relative, since a whole one may be too long.
        return subprocess.run(["tmux", "-u", "-f", "/dev/null", "-S", "./tmux", *map(str, args)], cwd=self.directory,
                              capture_output=True, encoding="utf-8", check=True, timeout=PATIENCE).stdout

    @property
    def pid(self):
        return int((self.directory / "pid").read_text())

    def screen(self, colours=False):
        return self.tmux("capture-pane", "-p", *(["-e"] if colours else []))

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def wait_for(self, wanted):
        """The screen, once it contains a text or a function of it is true."""
        screen = ""

        def shown():
            nonlocal screen
            screen = self.screen()
            return wanted(screen) if callable(wanted) else wanted in screen

        try:
            wait_for(shown, repr(wanted))
        except AssertionError as error:
            raise AssertionError(f"{error} on\n{screen}") from None
        return screen


@contextmanager
def terminal(directory, *args, size=(80, 24), **environment):
    """Runs rdmascope with `args` on a terminal."""
    variables = [f"{name}={value}" for name, value in {"LC_ALL": "C.UTF-8", "NO_COLOR": "", **environment}.items()]
    script = SCRIPT.format(command=shlex.join(["env", *variables, *command(*args)]))
    result = Terminal(directory)
    result.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "sh", "-c", script)
    try:
        yield result
    finally:
        result.tmux("kill-server")
