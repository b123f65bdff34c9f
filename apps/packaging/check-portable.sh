#!/bin/bash
# usage: check-portable.sh TREE
# Fails, and says why, unless every binary in TREE runs with glibc 2.34 alone and exports only our own symbols.
set -euo pipefail
(($# == 1)) || { echo "usage: check-portable.sh TREE" >&2 && exit 2; }
export LC_ALL=C
oldest_minor=34

faults() {
  readelf --wide --dynamic --version-info --program-headers "$1" | awk -v oldest=$oldest_minor '
    /\(NEEDED\)/ && $NF !~ /^\[(libc|libm|ld-linux-[-a-z0-9]+)\.so\.[0-9]\]$/ { print "needs " $NF }
    /\((RPATH|RUNPATH|TEXTREL)\)/ { print "has " $2 }
    $2 == "Name:" && !(split($3, part, ".") >= 2 && part[1] == "GLIBC_2" && part[2] <= oldest) { print "needs " $3 }
    /ld-linux-aarch64/ { arm = 1 }
    $1 == "LOAD" && length($NF) < length("0x10000") { small_pages = 1 }
    END { if (arm && small_pages) print "cannot be loaded with 64 KiB pages" }'
  # Names the functions behind a version that is too new.
  readelf --wide --dyn-syms "$1" | awk -v oldest=$oldest_minor -v file="$1" '
    $7 == "UND" && split($8, part, "@GLIBC_2.") == 2 && part[2] + 0 > oldest { print "calls " $8 }
    $1 ~ /^[0-9]+:$/ && file ~ /\.so/ && $5 != "LOCAL" && $7 != "UND" && tolower($8) !~ /^rdmascope_/ { print "exports " $8 }'
}

status=0
for binary in "$1/bin/rdmascope" "$1"/lib/librdmascope.so.1.* "$1/lib/python/rdmascope/librdmascope-capture.so"; do
  found=$(faults "$binary")
  [[ -n $found ]] || continue
  printf '%s is not portable to glibc 2.%s:\n  %s\n' "$binary" $oldest_minor "${found//$'\n'/$'\n  '}" >&2
  status=1
done
exit $status
