#!/bin/sh
# usage: install-configs.sh DIRECTORY FILE...
# Installs each file that is not there yet: install_data() would overwrite an administrator's edits.
set -eu
directory=${DESTDIR:-}$1
shift
[ -z "${MESON_INSTALL_DRY_RUN:-}" ] || exit 0
for file in "$@"; do
  [ -e "$directory/${file##*/}" ] || install -D -m 644 "$file" "$directory/${file##*/}"
done
