#!/bin/bash
# usage: stage.sh BUILD-DIRECTORY TREE
# Makes the new folder TREE from a finished build. It is what the tarball holds, and what every packer starts from.
# Its programs run from anywhere. Its units name /usr/local, where systemd also looks for them.
set -euo pipefail
(($# == 2)) || { echo "usage: stage.sh BUILD-DIRECTORY TREE" >&2 && exit 2; }
umask 022
here=$(dirname "$(realpath "$0")")
build=$(realpath "$1") tree=$(realpath "$2")
mkdir "$tree"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
meson install -C "$build" --no-rebuild --quiet --strip --destdir "$work" >&2

# No binary knows its prefix or its libdir, so those of any build can be changed here.
pc=$(find "$work" -name rdmascope.pc)
prefix=$(sed -n 's/^prefix=//p' "$pc")
mkdir -p "$tree/lib/python"
mv "$(dirname "$(find "$work" -name py.typed)")" "$tree/lib/python"
mv "${pc%/pkgconfig/*}"/{librdmascope.so*,pkgconfig} "$work$prefix"/lib/{systemd,sysusers.d} "$tree/lib"
# Not etc/, so that unpacking a new version keeps edited config files. Their copies are in share/.
mv "$work$prefix"/{bin,include,share} "$tree"
ln -sfr "$tree/lib/librdmascope.so.1" "$tree/lib/python/rdmascope"
# shellcheck disable=SC2016  # pkg-config expands these.
sed -i 's|^prefix=.*|prefix=${pcfiledir}/../..|; s|^libdir=.*|libdir=${prefix}/lib|' "$tree/lib/pkgconfig/rdmascope.pc"
sed -Ei 's|^ExecStart=\S+ (\w+) --config \S+/|ExecStart=/usr/local/bin/rdmascope \1 --config /usr/local/etc/rdmascope/|' \
  "$tree"/lib/systemd/system/*

cp "$here/../../LICENSE" "$tree/share/doc/rdmascope"
"$here/notices.py" "$build" >"$tree/share/doc/rdmascope/NOTICES"
chmod -R u=rwX,go=rX "$tree"
