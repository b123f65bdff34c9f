#!/bin/bash
# shellcheck source=apps/packaging/tree.sh
source "$(dirname "$(realpath "$0")")/tree.sh"

root=debian/rdmascope # Where dpkg's tools look.
libdir=lib/$arch-linux-gnu

document() {
  local docdir=$root/usr/share/doc/rdmascope
  { cat "$docdir/LICENSE" && echo && cat "$docdir/NOTICES"; } >"$docdir/copyright"
  rm "$docdir"/{LICENSE,NOTICES}
  printf 'rdmascope (%s) unstable; urgency=medium\n\n  * Built from source.\n\n -- %s  %s\n' "$version" \
    "$maintainer" "$(date -R -d "@$SOURCE_DATE_EPOCH")" >debian/changelog
  gzip -9n <debian/changelog >"$docdir/changelog.gz"
}

write_control_files() {
  { echo "Maintainer: $maintainer" && cat "$here/debian/control"; } >debian/control
  install -D -m 755 -t "$root/DEBIAN" "$here"/debian/{postinst,prerm,postrm}
  install -m 644 "$here/debian/triggers" "$root/DEBIAN"
  echo "librdmascope 1 rdmascope (>= $version)" >"$root/DEBIAN/shlibs"
  find "$root/etc" -type f -printf '/etc/%P\n' | sort >"$root/DEBIAN/conffiles"
  (cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
  if is_portable; then
    echo 'shlibs:Depends=libc6 (>= 2.34)' >debian/substvars
  else
    find "$root" -type f \( -path '*/bin/*' -o -name '*.so*' \) -exec dpkg-shlibdeps --warnings=0 {} +
  fi
  DEB_HOST_ARCH=$debian_arch dpkg-gencontrol -P"$root"
}

install_in_usr "$root" "$libdir" lib/python3/dist-packages
find "$root" -type f -name '*.so*' -exec chmod 644 {} +
document
write_control_files
package=$output/rdmascope_${version}_$debian_arch.deb
dpkg-deb --root-owner-group -Zgzip --build "$root" "$package" >/dev/null
echo "$package"
