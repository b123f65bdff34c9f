#!/bin/bash
# demo.sh RDMASCOPE FOLDER: runs the engine on a simulated fabric, records it, and explains what it saw.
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
printf '\nThe report is %s\nNext, watch it live: %s top --demo\n' "$(realpath "$folder/report.html")" "$rdmascope"
