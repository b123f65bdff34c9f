#!/bin/bash
# usage: slurm.sh SLURM-ROOT, in namespaces of its own and in an empty folder that has job.sh.
# Starts Slurm with two nodes on loopback, each with an engine on simulated ports, and runs the job.
set -euo pipefail
(($$ == 1)) || { echo "this runs only in a PID namespace of its own" >&2 && exit 2; }
root=$1 here=$PWD
plugins=$(echo "$root"/usr/lib/*/slurm-wlm)
export PATH=$root/usr/bin:$PATH LD_LIBRARY_PATH=$plugins SLURM_CONF=$here/slurm.conf

ip link set lo up
# Without any address but loopback's, getaddrinfo resolves nothing for Slurm.
ip address add 192.0.2.1/32 dev lo
hostname head
echo '127.0.0.1 localhost head node1 node2' >hosts
mount --bind hosts /etc/hosts
mkdir state
cat >slurm.conf <<CONF
ClusterName=lab
SlurmctldHost=head(127.0.0.1)
AuthType=auth/none
CredType=cred/none
PluginDir=$plugins
PlugStackConfig=/dev/null
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
MailProg=/bin/true
StateSaveLocation=$here/state
SlurmctldPidFile=$here/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
SlurmdSpoolDir=/run/slurmd
NodeName=node1 NodeHostname=node1 NodeAddr=127.0.0.1 Port=7001 CPUs=1
NodeName=node2 NodeHostname=node2 NodeAddr=127.0.0.1 Port=7002 CPUs=1
PartitionName=all Nodes=ALL Default=YES
CONF
echo CgroupPlugin=cgroup/v1 >cgroup.conf

start_node() {
  hostname "$1"
  mount -t tmpfs -o mode=755 run /run
  mount -t tmpfs shm /dev/shm
  rdmascope run --demo --period 2ms --no-telemetry 2>"$1.engine" &
  until grep -qs publishing "$1.engine"; do sleep 0.1; done
  exec "$2/usr/sbin/slurmd-wlm" -D -N "$1" -d "$2/usr/sbin/slurmstepd-wlm"
}
export -f start_node

"$root/usr/sbin/slurmctld-wlm" -D &>slurmctld.log &
for node in node1 node2; do unshare --uts --mount bash -c 'start_node "$@"' - "$node" "$root" &>"$node.log" & done
status=0
sbatch --wait --nodes=2 --output=job.out job.sh || status=$?
echo "$status" >status
