#!/bin/bash
# demo.sh RDMASCOPE FOLDER: runs the engine on a simulated fabric, records it, and explains what it saw.
# Then it finds what holds up a simulated training job.
set -euo pipefail
rdmascope=$1 folder=$2
mkdir -p "$folder"

step() {
  printf '\n# %s\n$ rdmascope %s\n' "$1" "${*:2}"
  "$rdmascope" "${@:2}" 2>&1
}

step 'Two frames of a simulated NIC, through the real register, SIMD and ring code' \
  dump --demo --device sim0 --counters cnp_sent,ecn_marked_rx --count 2
step 'One second of its four ports, every 20 us' record --demo --duration 1s --force -o "$folder/demo.rsc"
step 'What happened?' analyze "$folder/demo.rsc" --html "$folder/report.html"
step 'A training job on 32 hosts of 8 rails, in which one port is slow' \
  simulate training -o "$folder/job" --hosts 32 --rails 8 --fault slow_rail --clock-error 200us --force
step 'Which one?' analyze "$folder/job" --html "$folder/job.html" | tee "$folder/job.txt"
printf '\nThe report is %s, and that of the job is %s\n' "$(realpath "$folder/report.html")" "$(realpath "$folder/job.html")"
printf 'Next, watch it live: %s top --demo\n' "$rdmascope"
sed -nE 's/.*"host":"([^"]*)","device":"([^"]*)".*/\nThe simulator slowed \1 \2./p' "$folder/job/truth.json"
sed -nE 's/^1\. ([^:]*):.*/From the counters alone, the culprit is: \1/p' "$folder/job.txt"
