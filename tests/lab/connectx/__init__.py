"""An emulated ConnectX-7 that the kernel's own mlx5 drivers run on. It has counters and no data path.

It is a process on the host, which QEMU asks about each access to the card. Its ports are RoCE at 400 Gb/s, with PFC on
priority 3 and RS FEC. Give its netdevs no address, since it cannot send. The shape `dual` has two PFs, with one
sys_image_guid and one firmware that serves one command at a time. Each PF offers eight VFs and switchdev mode.

A VF has its own traffic, queue and congestion counters, reads zeros from PPCNT, and follows its PF's link. Those are
choices of the lab: what real firmware does is not known. The card has no InfiniBand port, subfunction, reset or working
QP.

control.py has the requests that a test can make, log.py the log of commands, and guest/card.py the kernel's view.
"""
