#!/usr/bin/env bash
# Builds an archive and a Python wheel for each platform, and their SHA256SUMS.
#
#   DIST_TARGETS  GOOS/GOARCH pairs, or "host". Only the host's build has cgo.
#   DIST_DIR      where they go: dist
#   VERSION       what the programs report: git's description of the checkout
#   PYTHON        Python 3.9 or later: python3
#   SYSROOT       the glibc that a Linux host's build links against: 2.28, from `make sysroot`
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
host=$(go env GOHOSTOS)/$(go env GOHOSTARCH)
targets=${DIST_TARGETS:-host linux/amd64 linux/arm64 darwin/arm64 windows/amd64}
out=${DIST_DIR:-$root/dist}
version=${VERSION:-$(git -C "$root" describe --tags --always --dirty 2>/dev/null || echo devel)}
python=${PYTHON:-python3}
export CGO_CFLAGS=${CGO_CFLAGS:--O2 -g -Wno-deprecated-declarations}

fail() {
	echo "dist: $*" >&2
	exit 1
}

[[ $version =~ ^[A-Za-z0-9._+-]+$ ]] || fail "the version '$version' cannot be part of a file's name: set VERSION"
command -v "$python" >/dev/null || fail "there is no $python to build the wheels: set PYTHON"
# shellcheck disable=SC2086 # a list
targets=$(printf '%s\n' ${targets//host/$host} | sort -u)
for target in $targets; do
	grep -qxF -- "$target" <<<"$(go tool dist list)" || fail "DIST_TARGETS has '$target', which 'go tool dist list' lacks"
done

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/out"

# A program needs a glibc as new as the one that it was linked against, so this
# prints the flags that link against an old one. Only the link changes, and what
# Go has compiled and cached stays good.
old_glibc() {
	local sysroot=${SYSROOT:-$(make --silent --no-print-directory -C "$root" sysroot)}
	[[ -e $sysroot/lib64/libc.so.6 ]] || fail "'$sysroot' has no lib64/libc.so.6: set SYSROOT, or see why 'make sysroot' fails"
	# -B and -L come before the compiler's own folders, which --sysroot does not.
	local flags=("--sysroot=$sysroot" "-B$sysroot/usr/lib64" "-L$sysroot/usr/lib64" "-L$sysroot/lib64"
		"$root/scripts/old-glibc.c" -ldl -lpthread -lresolv)
	# Go would link coordd by itself, against this machine's glibc.
	echo "-linkmode=external -extldflags '$(printf '"%s" ' "${flags[@]}")'"
}

# go-nvml tells the linker to overlook missing symbols, which would hide a call that the old glibc lacks.
check_symbols() {
	local missing
	missing=$(nm --dynamic --undefined-only --with-symbol-versions "$@" | awk '$1 == "U" && $2 !~ /@|^nvml/ { print $2 }' | sort -u | xargs)
	[[ -z $missing ]] || fail "the sysroot's glibc lacks $missing: add to scripts/old-glibc.c"
}

package() {
	local os=${1%/*} arch=${1#*/} cgo=0 link=
	local name=rankcoord-$version-$os-$arch
	[[ $1 != "$host" ]] || cgo=1
	[[ $cgo$os != 1linux ]] || link=$(old_glibc)
	echo "building $name"
	GOOS=$os GOARCH=$arch CGO_ENABLED=$cgo go -C "$root" build \
		-ldflags="-w -X github.com/rankcoord/rankcoord/internal/install.version=$version $link" -o "$work/$name/bin/" ./cmd/...
	[[ -z $link ]] || check_symbols "$work/$name"/bin/*
	"$python" "$root/python/backend/rankcoord_build.py" "$work/out" "$work/$name/bin" "$version" "$1"
	tar -C "$root" --exclude=__pycache__ -cf - README.md CHANGELOG.md configs docs examples | tar -C "$work/$name" -xf -
	if [[ $os == windows ]]; then
		"$python" -m zipfile -c "$work/out/$name.zip" "$work/$name"
	else
		tar -C "$work" --owner=0 --group=0 --numeric-owner -czf "$work/out/$name.tar.gz" "$name"
	fi
}

for target in $targets; do
	package "$target"
done

sha256=(sha256sum)
command -v sha256sum >/dev/null || sha256=(shasum -a 256)
(cd "$work/out" && "${sha256[@]}" rankcoord-* >SHA256SUMS)
mkdir -p "$out"
mv "$work/out"/* "$out"
echo "in $out:"
cat "$out/SHA256SUMS"
