"""Drives headless Chromium through its DevTools protocol, over a pair of pipes."""
import base64
import json
import os
import select
import shutil
import signal
import subprocess
from contextlib import contextmanager

from support.product import PATIENCE, wait_for

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--hide-scrollbars",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe"]
KEY_CODES = {"Tab": 9, "Enter": 13, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}


class Browser:
    """One tab. It notes every error and every request since the page was opened."""

    def __init__(self, process):
        self._process, self._unread, self._calls, self._session = process, b"", 0, {}
        self.errors, self.requests = [], []
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self._session = {"sessionId": self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]}
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], PATIENCE)[0], "Chromium does not answer"
            chunk = self._process.stdout.read(1 << 20)
            assert chunk, "Chromium has ended"
            self._unread += chunk
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        event, details = message.get("method"), message.get("params")
        if event == "Network.requestWillBeSent":
            self.requests.append(details["request"]["url"])
        elif event in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"):
            self.errors.append(details)
        return message

    def call(self, method, **params):
        self._calls += 1
        request = {"id": self._calls, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while (reply := self._receive()).get("id") != self._calls:
            pass
        assert "error" not in reply, f"{method}: {reply['error']}"
        return reply["result"]

    def __call__(self, expression):
        """The value of a JavaScript expression."""
        result = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in result, f"{expression}: {result['result'].get('description')}"
        return result["result"].get("value")

    def open(self, path, fragment="", width=1280):
        self.resize(width, 900)
        for url in "about:blank", path.as_uri() + fragment:
            self.errors, self.requests = [], []
            self.call("Page.navigate", url=url)
            loaded = f"location.href === {json.dumps(url)} && document.readyState === 'complete'"
            wait_for(lambda: self(loaded), "the page to load")

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def texts(self, selector):
        """What each matching element shows, with ordinary spaces."""
        texts = self(f"[...document.querySelectorAll({json.dumps(selector)})].map((node) => node.innerText)")
        return [text.replace("\u00a0", " ") for text in texts]

    def text(self, selector):
        return self.texts(selector)[0]

    def _point(self, selector, share):
        box = self(f"{{ const node = document.querySelector({json.dumps(selector)});"
                   "node.scrollIntoView({block: 'center'}); node.getBoundingClientRect().toJSON() }")
        return {"x": box["x"] + share * box["width"], "y": box["y"] + box["height"] / 2}

    def _mouse(self, action, point, clicks=1):
        self.call("Input.dispatchMouseEvent", type=action, button="left", clickCount=clicks, **point)

    def click(self, selector, share=0.5, times=1):
        """With the mouse, at `share` of the element's width."""
        point = self._point(selector, share)
        for clicks in range(1, times + 1):
            self._mouse("mousePressed", point, clicks)
            self._mouse("mouseReleased", point, clicks)

    def drag(self, selector, start, end):
        self._mouse("mousePressed", self._point(selector, start))
        self._mouse("mouseMoved", self._point(selector, end))
        self._mouse("mouseReleased", self._point(selector, end))

    def point_at(self, selector, share=0.5):
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **self._point(selector, share))

    def focus(self, selector):
        self(f"document.querySelector({json.dumps(selector)}).focus()")

    def has_focus(self, selector):
        return self(f"document.activeElement.matches({json.dumps(selector)})")

    def press(self, *keys):
        for key in keys:
            event = {"key": key, "code": key, "windowsVirtualKeyCode": KEY_CODES[key]}
            self.call("Input.dispatchKeyEvent", type="keyDown", text="\r" if key == "Enter" else "", **event)
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)

    def choose(self, selector, value):
        self(f"{{ const node = document.querySelector({json.dumps(selector)}); node.value = {json.dumps(value)};"
             "node.dispatchEvent(new Event('change')) }")

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))


@contextmanager
def chromium(directory):
    program = shutil.which("chromium")
    assert program, "chromium is not on PATH; ./dev test installs it"
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    # It reads the protocol from descriptor 3 and writes it to 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", program, *FLAGS, *as_root,
               f"--user-data-dir={directory}/profile"]
    with (directory / "chromium.log").open("w") as log:
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, bufsize=0,
                                   start_new_session=True)
    with process:
        try:
            yield Browser(process)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
