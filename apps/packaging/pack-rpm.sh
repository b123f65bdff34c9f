#!/bin/bash
# shellcheck source=apps/packaging/tree.sh
source "$(dirname "$(realpath "$0")")/tree.sh"

python_dir=lib64/python3.9/site-packages # RHEL 9's.
install_in_usr root lib64 "$python_dir"
install -D -m 644 -t root/usr/share/licenses/rdmascope root/usr/share/doc/rdmascope/{LICENSE,NOTICES}
rm root/usr/share/doc/rdmascope/{LICENSE,NOTICES}

HOME=$work rpmbuild -bb --quiet --target "$arch-linux" --define "_topdir $work/rpm" --define "_rpmdir $work" \
  --define "staged $work/root" --define "debian $here/debian" --define "module /usr/$python_dir/rdmascope" \
  --define "our_version $version" --define "packager ${maintainer//%/%%}" "$here/rpm/rdmascope.spec" >/dev/null
package=rdmascope-$version-1.$arch.rpm
mv "$arch/$package" "$output"
echo "$output/$package"
