#!/bin/bash
# usage: trigger-on-nccl-timeout.sh COMMAND...
# Runs COMMAND, and fires this host's recorders when PyTorch first reports a timeout of NCCL on its stderr.
# The command's output and exit status are passed on unchanged.
set -u
(($#)) || { echo "usage: trigger-on-nccl-timeout.sh COMMAND..." >&2 && exit 2; }

fire_at_timeout() {
  local line
  line=$(grep --text --max-count=1 --only-matching 'Watchdog caught collective operation timeout.*') || return 0
  exec </dev/null # Else a slow trigger would hold up the command's output.
  rdmascope trigger --reason "${SLURM_JOB_ID:+job $SLURM_JOB_ID: }NCCL: ${line%%$'\n'*}" >&2
}

# Slurm signals every process of a step. These signals are the command's, whose last words must still get out.
signals=(INT TERM USR1 USR2)
trap : "${signals[@]}"
{
  "$@" 2>&1 >&3 3>&- | (trap '' "${signals[@]}" && tee -p /dev/fd/4 4>&1 >&2 | fire_at_timeout)
  exit "${PIPESTATUS[0]}"
} 3>&1
