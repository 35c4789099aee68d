#!/bin/sh
# runc, but the folders that an image lists in HOST_FOLDERS are mounted from this machine. It is how
# the steps of a build, which can have no volumes, reach Go's toolchain and caches.
for argument; do
	if [ "${previous-}" = --bundle ] && grep -q HOST_FOLDERS= "$argument/config.json"; then
		config=$(jq '.mounts += [.process.env[] | select(startswith("HOST_FOLDERS=")) | split("=")[1] | split(",")[] | split(":")
			| {type: "bind", source: .[0], destination: .[0], options: ["rbind", .[1]]}]' "$argument/config.json") || exit
		printf '%s' "$config" >"$argument/config.json"
	fi
	previous=$argument
done
exec runc "$@"
