#!/bin/bash
# shellcheck source=apps/packaging/tree.sh
source "$(dirname "$(realpath "$0")")/tree.sh"

top=rdmascope-$version-linux-$arch
cp -a "$tree" "$top"
tar --create --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" "$top" |
  gzip -9n >"$output/$top.tar.gz"
echo "$output/$top.tar.gz"
