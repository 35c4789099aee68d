# Runs a Docker engine until standard input closes, as it does however the test ends.
# $1 names the engine's cgroups, and $2 is its runtime.
set -eu

# All that the engine writes goes to memory that only it has mounted, and so goes when it does.
# The variable "container" keeps it from loading an AppArmor profile.
container=test unshare --net --mount --pid --uts --ipc --mount-proc --kill-child sh -euc '
	mount -t tmpfs tmpfs /run
	for dir in /etc /opt; do
		mkdir -p /run/upper$dir /run/work$dir
		mount -t overlay -o lowerdir=$dir,upperdir=/run/upper$dir,workdir=/run/work$dir overlay $dir
	done
	mount --bind -o ro /proc/sys/kernel /proc/sys/kernel
	ip link set lo up
	echo {} >/run/daemon.json
	install -m 755 "$2" /run/runtime
	exec dockerd --config-file=/run/daemon.json --host=unix:///run/engine.sock --data-root=/run/data \
		--storage-driver=overlay2 --exec-opt=native.cgroupdriver=cgroupfs --cgroup-parent="$1" \
		--add-runtime=test=/run/runtime --default-runtime=test --dns=127.0.0.1 --log-level=warn
' engine "$@" >&2 &
engine=$!
echo "$engine"

read -r _ || true
kill -KILL "$engine" || true

# Cgroups are in no namespace. One can be removed once its last process has died.
for _ in $(seq 300); do
	sleep 0.1
	find /sys/fs/cgroup -depth -type d -path "*/$1*" -delete 2>/dev/null && exit
done
echo "the cgroups named $1 are still in use" >&2
exit 1
