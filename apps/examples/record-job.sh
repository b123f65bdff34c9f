#!/bin/bash
# usage, in a batch script: record-job.sh DIRECTORY COMMAND...
# Records every node of a Slurm job for as long as COMMAND runs. DIRECTORY must be shared among the nodes.
# Its exit status is the command's, which runs even if a recorder fails.
set -u
if (($# < 2)) || [[ -z ${SLURM_JOB_ID:-} ]]; then
  echo "usage, in a Slurm job: record-job.sh DIRECTORY COMMAND..." >&2 && exit 2
fi
directory=$1 nodes=$SLURM_JOB_NUM_NODES step_name=rdmascope-$$
shift
log=$directory/record.log
{ mkdir -p "$directory" && : >"$log"; } || exec "$@"

# With --overlap the step takes no CPU, memory or GPU from the job's own. {time} keeps a requeued job's files apart.
srun --overlap --nodes="$nodes" --ntasks="$nodes" --ntasks-per-node=1 --mpi=none --kill-on-bad-exit=0 --wait=0 --label \
  --job-name="$step_name" rdmascope record -o "$directory/{host}-{time}.rsc" </dev/null >>"$log" 2>&1 &
recorders=$!

started() { grep -c 'rdmascope: recording' "$log"; }
while (($(started) < nodes && SECONDS < 30)) && kill -0 "$recorders" 2>/dev/null; do sleep 0.2; done
(($(started) == nodes)) || echo "record-job: only $(started) of $nodes nodes are being recorded; see $log" >&2

"$@"
status=$?

# Not a signal to srun, which would kill the recorders before they close their files.
step=$(squeue --steps --noheader --jobs="$SLURM_JOB_ID" --format='%i %j' | sed -n "s/ $step_name\$//p")
if [[ -n $step ]]; then scancel --signal=TERM "$step" && wait "$recorders"; fi
exit "$status"
