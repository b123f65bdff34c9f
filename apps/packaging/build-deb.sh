#!/bin/bash
# usage: build-deb.sh BUILD-DIRECTORY OUTPUT-DIRECTORY
# Packs a finished build and prints the package's path. It needs no root, and compiles nothing.
# DEBFULLNAME and DEBEMAIL name its maintainer, as for Debian's own tools.
set -euo pipefail
(($# == 2)) || { echo "usage: build-deb.sh BUILD-DIRECTORY OUTPUT-DIRECTORY" >&2 && exit 2; }
umask 022
here=$(dirname "$(realpath "$0")")
build=$(realpath "$1") output=$(realpath "$2")
version=$("$build/rdmascope" --version | cut -d ' ' -f 2)
libdir=usr/lib/$(dpkg-architecture -q DEB_HOST_MULTIARCH)
module=usr/lib/python3/dist-packages/rdmascope
# Their code is inside our binaries: statically linked, embedded, or compiled from headers.
embedded=(libdpdk-dev libjs-dygraphs libcli11-dev nlohmann-json3-dev libtomlplusplus-dev libhwy-dev libfmt-dev
  libutfcpp-dev)

name=${DEBFULLNAME:-} address=${DEBEMAIL:-}
if [[ $address =~ ^(.*[^ ])\ *\<(.*)\>$ ]]; then name=${name:-${BASH_REMATCH[1]}} address=${BASH_REMATCH[2]}; fi
maintainer="${name:-Local build of rdmascope} <${address:-root@localhost}>"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
root=debian/rdmascope # Where dpkg's tools look.

# No binary knows its prefix, so a build for any prefix moves to /usr with a few edits.
stage() {
  local pc prefix
  meson install -C "$build" --no-rebuild --quiet --strip --destdir "$work/staged" >&2
  pc=$(find staged -name rdmascope.pc)
  prefix=$(sed -n 's/^prefix=//p' "$pc")
  if [[ $pc != "staged$prefix/${libdir#usr/}/pkgconfig/rdmascope.pc" ]]; then
    echo "build-deb: $build does not have Debian's libdir; run: meson configure $build --libdir ${libdir#usr/}" >&2
    exit 1
  fi
  mkdir -p "$root/DEBIAN" "$root/etc" "$root/${module%/*}"
  mv "$(find staged -path '*/etc/rdmascope')" "$root/etc"
  mv "$(dirname "$(find staged -name py.typed)")" "$root/$module"
  find staged -type d -empty -delete
  cp -a "staged$prefix/." "$root/usr"
  ln -sfr "$root/$libdir/librdmascope.so.1" "$root/$module"
  sed -i "s|^prefix=.*|prefix=/usr|" "$root/$libdir/pkgconfig/rdmascope.pc"
  sed -i "/^ExecStart=/ { s|$prefix/bin/|/usr/bin/|; s|$prefix/etc/|/etc/|; }" "$root"/usr/lib/systemd/system/*
  gzip -9n "$root/usr/share/man/man1/rdmascope.1"
  find "$root" -type f -name '*.so*' -exec chmod 644 {} +
}

document() {
  local package
  {
    cat "$here/../../LICENSE"
    for package in "${embedded[@]}"; do
      printf '\n\n==== The binaries contain code from %s, whose notice follows. ====\n\n' "$package"
      cat "/usr/share/doc/$package/copyright"
    done
  } >"$root/usr/share/doc/rdmascope/copyright"
  printf 'rdmascope (%s) unstable; urgency=medium\n\n  * Built from source.\n\n -- %s  %s\n' "$version" \
    "$maintainer" "$(date -R -r "$build/rdmascope")" >debian/changelog
  gzip -9n <debian/changelog >"$root/usr/share/doc/rdmascope/changelog.gz"
}

write_control_files() {
  { echo "Maintainer: $maintainer" && cat "$here/debian/control"; } >debian/control
  install -m 755 "$here"/debian/{postinst,prerm,postrm} "$root/DEBIAN"
  install -m 644 "$here/debian/triggers" "$root/DEBIAN"
  echo "librdmascope 1 rdmascope (>= $version)" >"$root/DEBIAN/shlibs"
  find "$root/etc" -type f -printf '/etc/%P\n' | sort >"$root/DEBIAN/conffiles"
  (cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
  dpkg-shlibdeps --warnings=0 "$root/usr/bin/rdmascope" "$root/$libdir"/librdmascope.so.1.* "$root/$module"/*.so
  dpkg-gencontrol -P"$root" \
    -Vembedded:Sources="$(dpkg-query -W -f '${source:Package} (= ${source:Version}), ' "${embedded[@]}")"
}

stage
document
write_control_files
package=$output/rdmascope_${version}_$(dpkg --print-architecture).deb
dpkg-deb --root-owner-group -Zgzip --build "$root" "$package" >&2
echo "$package"
