#!/usr/bin/env bash
# Writes a Debian root file system to a tar file, from the mirror that apt uses. The tests import
# it in place of the Dockerfile's base images, so that they need no registry. It needs root.
set -euo pipefail

suite=bookworm
# shellcheck disable=SC2016 # apt's own variable
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $suite" 'Component: main' | sed -n 1p)

root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"

# The build has no network, so what it would install is there already, and apt has no sources to ask.
unshare --mount debootstrap --variant=minbase --include=curl,jq,openssl "$suite" "$root" ${mirror:+"$mirror"} >&2
rm -f "$root"/etc/apt/sources.list "$root"/var/cache/apt/archives/*.deb "$root"/var/lib/apt/lists/*_*

mkdir -p "$(dirname "$1")"
tar -C "$root" --exclude=./usr/share/{doc,locale,man} -cf "$1.partial" .
mv "$1.partial" "$1"
