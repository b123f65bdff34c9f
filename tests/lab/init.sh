#!/busybox sh
# shellcheck shell=dash
# The guest's first process: it lays an overlay on the host's files, runs /run/lab/command there and powers off.
/busybox mkdir -p /bin /proc /dev /host /scratch /guest
/busybox mount -t proc proc /proc
/busybox --install -s /bin
export PATH=/bin
trap 'poweroff -f' EXIT
set -e

mount -t devtmpfs dev /dev
mkdir -p /dev/shm /dev/pts
ln -s /proc/self/fd /dev/fd
for stream in 0:stdin 1:stdout 2:stderr; do ln -s "/proc/self/fd/${stream%:*}" "/dev/${stream#*:}"; done
for module in /modules/*; do insmod "$module"; done
ip link set lo up

plan9=trans=virtio,version=9p2000.L,msize=512000
mount -t 9p -o "$plan9,ro,cache=loose" host /host
mount -t tmpfs scratch /scratch
mkdir /scratch/upper /scratch/work
mount -t overlay -o lowerdir=/host,upperdir=/scratch/upper,workdir=/scratch/work overlay /guest
for place in proc:proc sysfs:sys devtmpfs:dev tmpfs:dev/shm devpts:dev/pts tmpfs:run; do
  mount -t "${place%:*}" none "/guest/${place#*:}"
done
mkdir /guest/run/lab
mount -t 9p -o "$plan9" lab /guest/run/lab
touch /guest/run/lab/booted

# The guest's own /run and /dev/shm may have hidden the checkout.
while read -r path; do
  if [ -d "/host$path" ] && [ ! -d "/guest$path" ]; then
    mkdir -p "/guest$path"
    mount --bind "/host$path" "/guest$path"
  fi
done </visible

# switch_root rather than chroot, under which the kernel would refuse user namespaces.
exec switch_root /guest /bin/sh -c '
  /bin/bash /run/lab/command </dev/null >>/run/lab/stdout 2>>/run/lab/stderr
  echo $? >/run/lab/status
  /bin/busybox poweroff -f'
