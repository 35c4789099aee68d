#!/bin/sh
#SBATCH --job-name=train
#SBATCH --nodes=5
#SBATCH --gpus-per-node=8
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --no-kill
#SBATCH --requeue
#SBATCH --open-mode=append

# sbatch train.sbatch [the script's arguments]
#
# Nothing has to be running beforehand. Each node gets one launcher, which starts
# one worker for each GPU. One node is a spare, so four train.
#
# Without --no-kill, both above and below, Slurm ends the job when it marks a node
# down, although the spare has taken over. Without --kill-on-bad-exit=0, it may when
# one launcher fails. --export=ALL keeps PATH and HOME under sbatch --export=NONE.
#
# The launchers share a secret through your home folder. Where the nodes do not
# share homes, export COORD_SECRET before sbatch.

# A job of one node can have no spare: with --nnodes 1, each node would train alone.
spares=$((SLURM_JOB_NUM_NODES > 2 ? 1 : 0))

srun --no-kill --kill-on-bad-exit=0 --export=ALL \
	coordctl run --nnodes $((SLURM_JOB_NUM_NODES - spares)) train.py "$@"
status=$?

# With --no-kill, Slurm no longer requeues a job that has lost more nodes than it can spare.
if [ $status -ne 0 ] && [ "$(squeue --noheader --format=%D --jobs="$SLURM_JOB_ID")" -lt $((SLURM_JOB_NUM_NODES - spares)) ]; then
	scontrol requeue "$SLURM_JOB_ID"
fi
exit $status
