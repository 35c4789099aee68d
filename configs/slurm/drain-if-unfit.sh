#!/bin/sh
# Runs a health check, and has Slurm drain the node if that fails, so that a
# requeued job is not given it again:
#
#   srun coordctl run --health-check 'drain-if-unfit.sh health-check.sh' train.py
#
# Only Slurm's operators may drain. Other users can set SCONTROL='sudo -n scontrol', if the site allows that.

output=$("$@" 2>&1) && exit 0
reason=$(printf '%s\n' "${output:-$1 has failed}" | tail -n 1)

${SCONTROL:-scontrol} update NodeName="${SLURMD_NODENAME:-$COORD_NODE}" State=DRAIN Reason="rankcoord: $reason" ||
	reason="$reason (and Slurm would not drain the node)"
printf '%s\n' "$reason"
exit 1
