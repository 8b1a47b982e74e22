#!/usr/bin/env bash
# Makes the Debian packages from BUILD_DIR, and tests them outside the checkout. Nothing of knn's is installed on this
# machine. The last step needs root.
set -euo pipefail
build=$(realpath "${1:?Usage: run.sh BUILD_DIR}")
cd "$(dirname "$0")/../.."
# shellcheck source=scripts/setup.sh
source scripts/setup.sh
# shellcheck source=tests/package/checks.sh
source tests/package/checks.sh

need_packages git mmdebstrap systemd-container
need_python docs -r tests/docs/requirements.txt
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# block PAGE HEADING: the manual's commands there.
block() { "$tools/docs/bin/python" -B tests/docs/manual.py "$@"; }

echo "== The packages"
block docs/install.md "Debian packages" >"$work/install.sh"
# shellcheck disable=SC2016 # The inner shell expands them.
quietly bash -eu -c 'sudo() { "$@" --simulate; }; source "$0"' "$work/install.sh"
for package in "$build"/packages/*.deb; do
  dpkg-deb --extract "$package" "$work/root"
done
usr=$work/root/usr
expect knn ls "$usr/include"
expect "$("$usr/bin/knn" completion)" cat "$usr/share/bash-completion/completions/knn"
expect "" broken_links "$usr/share/doc/knnd/docs"
for program in knnd knn; do
  [[ $(file --brief "$usr/bin/$program") == *", stripped" ]] || fail "$program is not stripped"
done
expect "$(cd proto && find knn/v1 -name '*.proto' | sort)" sort <(find "$usr/share/knn/proto" -type f -printf '%P\n')
find "$usr/include" -name '*.h' -printf '#include <%P>\n' >"$work/headers.cc"
quietly c++ -std=c++20 -fsyntax-only -I "$usr/include" "$work/headers.cc"

echo "== cmake --install gives the same files, without the service and the manual"
DESTDIR=$work/plain quietly cmake --install "$build" --prefix /usr
expect "$(cd "$work/root" && find usr -type f -not -path 'usr/share/doc/*' | sort)" \
  sort <(find "$work/plain" -type f -printf '%P\n')

# A repository of the working tree, so that changes are tested before they are committed.
mkdir "$work/knn"
git ls-files -z --cached --others --exclude-standard |
  tar --create --null --files-from - --ignore-failed-read | tar --extract --directory "$work/knn"
git -C "$work/knn" init --quiet --initial-branch main
git -C "$work/knn" add --all
git -C "$work/knn" -c user.name=test -c user.email= -c commit.gpgsign=false commit --quiet --message "The tree under test"

echo "== The demo"
quietly "$work/knn/tests/e2e/demo.sh" "$usr/bin"

tests/package/consumers.sh "$usr" "$work/knn" "$work"

echo "== The service"
block docs/install.md "The service" >"$work/secure.sh"
as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)
"${as_root[@]}" tests/package/boot.sh "$build/packages" "$work/secure.sh"
echo "The packages work."
