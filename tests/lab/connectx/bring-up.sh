#!/bin/sh
# Runs in the guest, and brings the emulated ConnectX up under the kernel's drivers.
set -e

# The kernel looks for SR-IOV only when it finds a function, so it must find them again with the window in place.
insmod /run/lab/config_window.ko
for function in /sys/bus/pci/devices/0000:00:06.*; do echo 1 >"$function/remove"; done
echo 1 >/sys/bus/pci/rescan

modprobe -a mlx5_ib ib_uverbs
modprobe -q mlx5_fwctl || true
# The netdevs get no address: the card completes no send, and the driver's recovery from that hangs.
for netdev in /sys/bus/pci/drivers/mlx5_core/*/net/*; do ip link set "${netdev##*/}" up; done
