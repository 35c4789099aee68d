#!/bin/sh
# Records what a release stores, and what it answers from that, for release_test.go.
# As root, with curl and python3:  record-release.sh BIN_DIR releases/COMMIT.zip
# It runs in namespaces of its own, so nothing of this machine is recorded or disturbed.
set -eu
if [ $$ != 1 ]; then
	exec unshare --uts --net --pid --fork --kill-child --mount-proc \
		env -i HOME=/mnt PATH="$(realpath "$1"):/usr/sbin:/usr/bin:/sbin:/bin" sh "$0" "$(realpath "$2")"
fi
zip=$1
ip link set lo up
hostname recorder
mount -t tmpfs none /mnt
mkdir -p /mnt/release/answers && cd /mnt/release
echo 00000000-1111-4222-8333-444444444444 >boot_id
mount --bind boot_id /proc/sys/kernel/random/boot_id
export COORD_COORDINATOR=127.0.0.1:9470

await() { timeout 60 sh -c "until $1; do sleep 0.1; done" >/dev/null 2>&1 || { echo "gave up on: $1" >&2; exit 1; }; }
generation() { await "coordctl status $1 -o json | grep -q '\"generation\": $2,'"; }
submit() { echo "$1" | coordctl submit - --wait; }
ask() { node=$1 route=$2; shift 2; curl -fsS "127.0.0.1:95${node}0/v1/jobs/$route" "$@"; }

# The leases outlast a test, so that the nodes are as they were left.
coordd --listen $COORD_COORDINATOR --data-dir coordd --failure-timeout 10m &
coordd=$!
for n in 1 2 3 4 5; do
	coord-agent --name gpu$n --listen 127.0.0.1:95${n}0 --data-dir gpu$n --label pool=a --simulate gpu=2,conditions=/mnt/gpu$n &
	await "curl -f 127.0.0.1:95${n}0/readyz"
done

submit '{name: finished, nodes: 1, device: cpu, select: {names: gpu5}}'
ask 5 'finished/exit?generation=1&rank=0&status=0' -X POST
submit '{name: broken, nodes: 1, device: cpu, max_restarts: 0, select: {names: gpu5}}'
ask 5 'broken/exit?generation=1&rank=0&status=7' -d '{"output": "no such data set"}'
echo '1 failed fell off the bus' >/mnt/gpu5
await "coordctl nodes | grep -q 'fell off the bus'"

submit '{name: train, nodes: 2, spares: 1, parallel: {tp: 2}, env: {SEED: "7"}, select: {names: "gpu[1-4]"}}'
coordctl drain gpu1
generation train 2
ask 2 'train/exit?generation=2&rank=3&status=3' -d '{"output": "loss is nan"}'
generation train 3
for id in pod-b pod-a; do ask 2 "train/workers/$id?wait=60s" -X PUT -o answers/$id.json; done

for n in 1 2; do coordctl run --coordinator $COORD_COORDINATOR --rdzv-id launched --nnodes 2 --name cpu$n --device cpu sleep 600 & done
generation launched 1
await "! coordctl status launched -o json | grep -q unfetched"

for what in jobs nodes events; do coordctl $what -o json >answers/$what.json; done
for job in train launched; do coordctl ranks $job -o json >answers/$job-ranks.json; done
coordd backup backup.db --listen $COORD_COORDINATOR
kill $coordd && wait $coordd
python3 -m zipfile -c "$zip" ./*
