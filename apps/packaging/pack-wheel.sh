#!/bin/bash
# shellcheck source=apps/packaging/tree.sh
source "$(dirname "$(realpath "$0")")/tree.sh"

if is_portable; then platform=manylinux_2_34_$arch; else platform=linux_$arch; fi
tag=py3-none-$platform # The module uses ctypes, so one wheel serves every version of Python.
info=root/rdmascope-$version.dist-info

mkdir -p "$info"
cp -r --dereference "$tree/lib/python/rdmascope" root
cp "$tree"/share/doc/rdmascope/{LICENSE,NOTICES} "$info"
sed "s/@version@/$version/" "$here/wheel/METADATA" >"$info/METADATA"
printf 'Wheel-Version: 1.0\nGenerator: rdmascope\nRoot-Is-Purelib: false\nTag: %s\n' "$tag" >"$info/WHEEL"
/usr/bin/python3 -m wheel pack --dest-dir "$output" root >/dev/null
echo "$output/rdmascope-$version-$tag.whl"
