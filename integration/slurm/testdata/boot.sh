#!/bin/sh
# boot.sh NAME DAEMON...: is process 1 of a host.
set -eu
echo "$1" >/proc/sys/kernel/hostname
shift
mount -t tmpfs -o mode=755 tmpfs /run
mount -t tmpfs tmpfs /dev/shm
mkdir /run/munge /run/slurmctld /run/slurmd
munged --force --log-file /run/munge/log --seed-file /run/munge/seed
"$@" &
wait
