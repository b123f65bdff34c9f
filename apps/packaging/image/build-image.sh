#!/bin/bash
# usage: build-image.sh TREE ARCH OUTPUT-DIRECTORY
# Makes an OCI image archive of an unpacked tarball, and the DaemonSet that runs it. Prints their paths.
# It needs no root, container engine or registry.
set -euo pipefail
(($# == 3)) || { echo "usage: build-image.sh TREE ARCH OUTPUT-DIRECTORY" >&2 && exit 2; }
umask 022
export LC_ALL=C
here=$(dirname "$(realpath "$0")")
fail() { echo "build-image.sh: $1" >&2 && exit "$2"; }

case $2 in
  x86_64) platform=amd64 machine=X86-64 ;;
  aarch64) platform=arm64 machine=AArch64 ;;
  *) fail "there is no image for '$2'; choose x86_64 or aarch64" 2 ;;
esac
[[ -f $1/bin/rdmascope ]] || fail "$1 has no bin/rdmascope; name the top folder of an unpacked tarball" 1
[[ $(readelf --file-header "$1/bin/rdmascope") == *$machine* ]] || fail "$1 is not built for $2" 1
"$here/../check-portable.sh" "$1"
mkdir -p "$3"
tree=$(realpath "$1") arch=$2 output=$(realpath "$3")
version=$(sed -n 's/^Version: //p' "$tree/lib/pkgconfig/rdmascope.pc")
epoch=${SOURCE_DATE_EPOCH:-$(date +%s)}
created=$(date --utc --date="@$epoch" +%FT%TZ)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

pack() { tar --create --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$epoch" "$@"; }

PYTHONPATH=$here/../dist /usr/bin/python3 -B "$here/base.py" "$platform" root
install -D -t root/opt/rdmascope/bin "$tree/bin/rdmascope"
install -m 644 -t root/opt/rdmascope/share/doc/rdmascope "$tree"/share/doc/rdmascope/{LICENSE,NOTICES}
pack --file layer.tar --directory root .

# Under localhost/, the name can never make a node pull a stranger's image.
image=layout:localhost/rdmascope:$version
umoci init --layout layout
umoci new --image "$image"
umoci raw add-layer --image "$image" --history.created "$created" --history.created_by build-image.sh layer.tar
umoci config --image "$image" --no-history --created "$created" --os linux --architecture "$platform" \
  --config.entrypoint rdmascope --config.user 65532:65532 --config.exposedports 14791/tcp \
  --config.env PATH=/opt/rdmascope/bin --config.env LANG=C.UTF-8 \
  --config.label org.opencontainers.image.title=rdmascope --config.label "org.opencontainers.image.version=$version"
umoci gc --layout layout

archive=$output/rdmascope-$version-linux-$arch.oci.tar
pack --mode=u=rwX,go=rX --file "$archive" --directory layout blobs index.json oci-layout
sed "s/@VERSION@/$version/" "$here/daemonset.yaml" >"$output/daemonset.yaml"
printf '%s\n' "$archive" "$output/daemonset.yaml"
