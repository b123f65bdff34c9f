"""An emulated ConnectX-7 that the kernel's own mlx5 drivers run on. It has counters and no data path.

It is a process on the host, which QEMU asks about each access to the card. doc/testing.md says how to use it.
"""
