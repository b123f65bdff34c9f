"""Kubernetes' own API server on this machine's loopback, to judge manifests. No node joins it, so nothing is run."""
import json
import socket
import ssl
import subprocess
from contextlib import ExitStack, contextmanager
from urllib.error import HTTPError
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

from support.cache import run
from support.product import wait_for

TOKEN = "test"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def api_server(programs, folder):
    """Gives a function that takes a path and an object to POST, and returns the status, the warnings and the reply."""
    store, peers, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    (folder / "tokens").write_text(f"{TOKEN},test,1\n")
    run("openssl", "genrsa", "-out", folder / "key", "2048")
    commands = [
        ["etcd", f"--listen-client-urls={store}", f"--advertise-client-urls={store}", f"--listen-peer-urls={peers}"],
        ["kube-apiserver", f"--etcd-servers={store}", "--bind-address=127.0.0.1", f"--secure-port={port}",
         "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--cert-dir=.", "--token-auth-file=tokens",
         "--service-account-key-file=key", "--service-account-signing-key-file=key", "--service-account-issuer=test",
         "--service-cluster-ip-range=198.51.100.0/24", "--allow-privileged"]]

    def request(path, body=None):
        trust = ssl.create_default_context(cafile=folder / "apiserver.crt")
        opener = build_opener(ProxyHandler({}), HTTPSHandler(context=trust))
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
        try:
            reply = opener.open(Request(f"https://127.0.0.1:{port}{path}", body and json.dumps(body).encode(), headers))
        except HTTPError as refusal:
            reply = refusal
        with reply:
            return reply.status, reply.headers.get_all("Warning", []), reply.read().decode()

    def is_up():
        try:
            return request("/api/v1/namespaces/default")[0] == 200
        except OSError:
            return False

    with ExitStack() as stack:
        for name, *options in commands:
            log = stack.enter_context((folder / f"{name}.log").open("w"))
            process = subprocess.Popen([programs / name, *options], cwd=folder, stdout=log, stderr=log)
            stack.callback(stack.enter_context(process).kill)
        wait_for(is_up, "the API server", pause=0.5)
        yield request
