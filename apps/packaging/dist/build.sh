#!/bin/bash
# usage: build.sh ARCH OUTPUT-DIRECTORY [MESON-OPTION...]
# Builds for ARCH against static libraries, and leaves every kind of package. Its work is kept in build-dist/ARCH.
set -euo pipefail
(($# >= 2)) || { echo "usage: build.sh ARCH OUTPUT-DIRECTORY [MESON-OPTION...]" >&2 && exit 2; }
here=$(dirname "$(realpath "$0")")
packaging=${here%/*} source=${here%/apps/*}
arch=$1 output=$2 work=$source/build-dist/$1

# ninja cannot tell that a library has changed, since Debian's files keep their old times. So it all starts afresh.
recipe=$(cat "$here"/*.py | sha256sum)
if [[ $(cat "$work/recipe" 2>/dev/null) != "$recipe" ]]; then
  echo "dist: fetching libraries for $arch" >&2
  rm -rf "$work"
  /usr/bin/python3 -B "$here/libraries.py" "$arch" "$work/libraries"
  echo "$recipe" >"$work/recipe"
fi

[[ -e $work/build/build.ninja ]] ||
  meson setup "$work/build" "$source" --cross-file "$work/libraries/meson.ini" --libdir lib "${@:3}" >&2
ninja -C "$work/build" -j "$(nproc)" >&2

rm -rf "$work/tree"
"$packaging/stage.sh" "$work/build" "$work/tree"
"$packaging/check-portable.sh" "$work/tree"
mkdir -p "$output"
for kind in tarball deb rpm wheel; do "$packaging/pack-$kind.sh" "$work/tree" "$output"; done
"$packaging/image/build-image.sh" "$work/tree" "$arch" "$output"
