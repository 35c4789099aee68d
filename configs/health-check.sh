#!/bin/sh
# An example for --health-check. A status other than 0 makes the node unfit, and
# the last line that was printed is the reason. docs/failures.md says when it runs.
# Keep it to what would stop a job, and to a few seconds: roll calls wait for it.

fail() {
	echo "$*"
	exit 1
}

# A mount that hangs is caught by the time limit. CHECK_FOLDERS lists those that jobs write to.
for folder in ${CHECK_FOLDERS:-${TMPDIR:-/tmp}}; do
	file=$(mktemp "$folder/health-check.XXXXXX") || fail "cannot write to $folder"
	rm -f "$file"
done

# CHECK_PORTS lists the InfiniBand or RoCE ports that are cabled, as in "mlx5_0/1 mlx5_1/1".
for port in ${CHECK_PORTS:-}; do
	grep -q ACTIVE "/sys/class/infiniband/${port%/*}/ports/${port#*/}/state" || fail "port $port is not active"
done

# CHECK_DCGM=1 adds NVIDIA's quick diagnosis, which needs the GPUs to itself.
if [ -n "${CHECK_DCGM:-}" ] && [ -z "${COORD_BUSY:-}" ]; then
	dcgmi diag -r 1 || fail "dcgmi diag -r 1 has failed"
fi
