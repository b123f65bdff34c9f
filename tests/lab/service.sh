#!/bin/bash
# In the guest: starts systemd with our units and no others, and under it installs and uses /run/lab/*.deb.
# What it sees goes to files in /run/lab, for test_service.py to judge.
set -euo pipefail
[[ -e /run/lab/command ]] || { echo "this runs only in the lab's guest" >&2 && exit 2; }
units=/run/units examples=/usr/share/doc/rdmascope/examples

boot_systemd() {
  local name
  mkdir -p "$units/service.d"
  for name in sysinit basic shutdown; do echo '[Unit]' >"$units/$name.target"; done
  printf '[Service]\nStandardOutput=append:/run/journal\nTimeoutSec=infinity\n' >"$units/service.d/lab.conf"
  printf '[Unit]\nSuccessAction=exit-force\nFailureAction=exit-force\n[Service]\nType=exec\nExecStart=%s use\n' \
    "$(realpath "$0")" >"$units/use.service"
  ln -s /usr/lib/systemd/system/rdmascope{,-events,-record,-serve}.service "$units"
  trap 'cat /run/journal >&2' EXIT
  container=lab SYSTEMD_UNIT_PATH=$units SYSTEMD_GENERATOR_PATH=/nonexistent SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/nonexistent \
    unshare --pid --fork --mount-proc /lib/systemd/systemd --unit=use.service --log-target=console
}

# dump_until FILE WORD...: as a member of the group, until a round of frames has every word, or for 30 tries.
dump_until() {
  local word
  for _ in {1..30}; do
    as_member rdmascope dump --ring /run/rdmascope --count 1 --duration 2s >"$1"
    for word in "${@:2}"; do grep -q "$word" "$1" || continue 2; done
    break
  done
}

as_member() { setpriv --reuid=61001 --regid=61001 --groups=rdmascope "$@"; }

# Fires the recorder after a restart of itself, after a crash, and after a restart of the engine.
use_recorder() {
  sed -i 's/^post = .*/post = "400ms"/' /etc/rdmascope/record.toml
  systemctl start rdmascope-record rdmascope-events
  as_member rdmascope trigger --wait --reason 'before the restart' >fired
  systemctl restart rdmascope-record
  as_member rdmascope trigger --wait --reason 'after the restart' >>fired
  systemctl kill --signal=USR1 rdmascope rdmascope-serve rdmascope-events
  systemctl kill --signal=KILL rdmascope-record
  until [[ $(systemctl show -p NRestarts,SubState rdmascope-record | xargs) == 'NRestarts=1 SubState=running' ]]; do sleep 0.5; done
  systemctl show -P NRestarts rdmascope rdmascope-serve rdmascope-events | xargs >signalled-restarts
  systemctl restart rdmascope
  as_member rdmascope trigger --wait --reason 'job 7: NCCL timeout' >>fired
  as_member rdmascope analyze /var/lib/rdmascope >analysis
  cp -r /var/lib/rdmascope captures

  # The link was also down as it was made, which is only a warning.
  ip link set eth0 down
  until grep -q '^{.*"kind":"link_down".*"severity":"critical"' /run/journal; do sleep 0.2; done
  ip link set eth0 up
  busybox wget -q -O health http://127.0.0.1:14791/healthz
}

use_package() {
  cd /run/lab
  set -x
  # A database of its own, since reading the host's takes long here.
  mkdir -p /run/dpkg/{info,updates} && touch /run/dpkg/status
  dpkg --admindir=/run/dpkg --force-depends --no-triggers --install ./*.deb 2>/dev/null
  systemctl is-active rdmascope >after-install || true

  echo 'period = "200ms"' >>/etc/rdmascope/run.toml # The default would take most of an emulated CPU.
  systemctl start rdmascope-serve
  grep -E '^(Uid|CapEff|Seccomp):' "/proc/$(systemctl show -P MainPID rdmascope)/status" >privileges
  ip link set eth0 up
  rdma link add rxe0 type rxe netdev eth0
  insmod ibstub.ko
  dump_until plain.jsonl rxe0/1/netlink rxe0/1/ethtool stub0/1/sysfs
  setpriv --reuid=61002 --regid=61002 --clear-groups rdmascope dump --ring /run/rdmascope --count 1 2>stranger || true
  until busybox wget -q -O metrics http://127.0.0.1:14791/metrics && grep -q rxe0 metrics; do sleep 0.2; done
  find /run/rdmascope -type s >sockets
  use_recorder

  echo 'perod = "1ms"' >/etc/rdmascope/run.toml
  systemctl restart rdmascope || systemctl show -P ExecMainStatus rdmascope >mistake

  printf 'period = "200ms"\nallow-clear-on-read = true\nenable-optional = "opt_a"\n' >/etc/rdmascope/run.toml
  install -D -m 644 -t "$units/rdmascope.service.d" "$examples"/{bar,netlink}.conf
  systemctl daemon-reload
  systemctl restart rdmascope
  dump_until privileged.jsonl rxe0/1/bar opt_a
  systemctl show -P NRestarts rdmascope-serve >serve-restarts

  dpkg --admindir=/run/dpkg --no-triggers --purge rdmascope
  rdma statistic mode link stub0/1 >modes
  { pidof rdmascope || true; find /etc /run -maxdepth 1 -name rdmascope; } >left
}

if [[ ${1:-} == use ]]; then use_package; else boot_systemd; fi
