#!/bin/sh
# Runs the netlink benchmark on Soft-RoCE in the lab's guest. Meson fills in the paths.
RDMASCOPE_BUILD='@BUILD@' exec '@SOURCE@/tests/lab/machine.py' --kernel 6.12 \
  sh -c 'rdma link add rxe0 type rxe netdev eth0 && exec "$@"' sh '@BUILD@/bench/netlink_in_guest' "$@"
