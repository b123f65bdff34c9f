# shellcheck shell=bash disable=SC2034
# The start of each packer: pack-KIND.sh TREE OUTPUT-DIRECTORY packs what stage.sh left, and prints the package's path.
# A packer needs no root and compiles nothing. It runs in a temporary folder.
set -euo pipefail
(($# == 2)) || { echo "usage: ${0##*/} TREE OUTPUT-DIRECTORY" >&2 && exit 2; }
umask 022
export LC_ALL=C
here=$(dirname "$(realpath "$0")")
tree=$(realpath "$1") output=$(realpath "$2")
version=$(sed -n 's/^Version: //p' "$tree/lib/pkgconfig/rdmascope.pc")
case $(readelf --file-header "$tree/bin/rdmascope") in
  *X86-64*) arch=x86_64 debian_arch=amd64 ;;
  *AArch64*) arch=aarch64 debian_arch=arm64 ;;
  *) echo "${0##*/}: $tree is built for neither x86_64 nor aarch64" >&2 && exit 1 ;;
esac
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(date +%s)}

# As for Debian's own tools, DEBFULLNAME and DEBEMAIL name the maintainer.
name=${DEBFULLNAME:-} address=${DEBEMAIL:-}
if [[ $address =~ ^(.*[^ ])\ *\<(.*)\>$ ]]; then name=${name:-${BASH_REMATCH[1]}} address=${BASH_REMATCH[2]}; fi
maintainer="${name:-Local build of rdmascope} <${address:-root@localhost}>"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# True for the tree of ./dev dist. That of an ordinary build needs this machine's libraries.
is_portable() { "$here/check-portable.sh" "$tree" 2>/dev/null; }

# install_in_usr ROOT LIBDIR PYTHON-DIR: lays the tree out as a distribution does. Both folders are relative to /usr.
install_in_usr() {
  local usr=$1/usr libdir=$2 python_dir=$3
  mkdir -p "$usr"/{lib,"$libdir","$python_dir"} "$1/etc/rdmascope"
  cp -a "$tree"/{bin,include,share} "$usr"
  cp -a "$tree"/lib/{systemd,sysusers.d} "$usr/lib"
  cp -a "$tree"/lib/{librdmascope.so*,pkgconfig} "$usr/$libdir"
  cp -a "$tree/lib/python/rdmascope" "$usr/$python_dir"
  cp -a "$tree"/share/doc/rdmascope/examples/*.toml "$1/etc/rdmascope"
  ln -sfr "$usr/$libdir/librdmascope.so.1" "$usr/$python_dir/rdmascope"
  sed -i "s|^prefix=.*|prefix=/usr|; s|^libdir=.*|libdir=\${prefix}/$libdir|" "$usr/$libdir/pkgconfig/rdmascope.pc"
  sed -i '/^ExecStart=/ { s|/usr/local/bin/|/usr/bin/|; s|/usr/local/etc/|/etc/|; }' "$usr"/lib/systemd/system/*
  gzip -9n "$usr/share/man/man1/rdmascope.1"
}
