"""Reads rdmascope's live rings into NumPy, and its captures into pandas.

>>> with rdmascope.Reader("mlx5_0/1/sysfs") as reader:
...     frames = reader.burst(timeout=1)
>>> table = rdmascope.read_capture("run.rsc")
"""
from ._capture import CaptureWarning, iter_capture, load_capture, read_capture
from ._frames import Flag, Frames, Rates
from ._native import Ended, Error
from ._native import version as _version
from ._ring import Reader, WriterStatus, streams
from ._schema import Counter, Role, Stream

__version__ = _version()
__all__ = ["CaptureWarning", "Counter", "Ended", "Error", "Flag", "Frames", "Rates", "Reader", "Role", "Stream",
           "WriterStatus", "iter_capture", "load_capture", "read_capture", "streams"]
