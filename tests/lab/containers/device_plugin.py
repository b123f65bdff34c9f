"""Stands in for an RDMA shared device plugin: it offers the kubelet a resource that brings the verbs nodes."""
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from glob import glob

import grpc

FOLDER = "unix:///var/lib/kubelet/device-plugins"
SHARES = 16


def message(*fields):
    """A protobuf message of (number, text or message) pairs."""

    def encode(number, value):
        value = value.encode() if isinstance(value, str) else value
        more, low = divmod(len(value), 128)
        return bytes([number << 3 | 2, *([low | 128, more] if more else [low])]) + value

    return b"".join(encode(*field) for field in fields)


@contextmanager
def offering(resource):
    ended = threading.Event()

    def list_and_watch(*_):
        yield message(*((1, message((1, str(share)), (2, "Healthy"))) for share in range(SHARES)))
        ended.wait()

    def allocate(*_):
        nodes = glob("/dev/infiniband/uverbs*")
        return message((1, message(*((3, message((1, node), (2, node), (3, "rw"))) for node in nodes))))

    server = grpc.server(ThreadPoolExecutor(4), [grpc.method_handlers_generic_handler("v1beta1.DevicePlugin", {
        "GetDevicePluginOptions": grpc.unary_unary_rpc_method_handler(lambda *_: b""),
        "ListAndWatch": grpc.unary_stream_rpc_method_handler(list_and_watch),
        "Allocate": grpc.unary_unary_rpc_method_handler(allocate)})])
    server.add_insecure_port(f"{FOLDER}/rdma.sock")
    server.start()
    try:
        with grpc.insecure_channel(f"{FOLDER}/kubelet.sock", [("grpc.default_authority", "localhost")]) as kubelet:
            kubelet.unary_unary("/v1beta1.Registration/Register")(
                message((1, "v1beta1"), (2, "rdma.sock"), (3, resource)), wait_for_ready=True, timeout=600)
        yield
    finally:
        ended.set()
        server.stop(0)
