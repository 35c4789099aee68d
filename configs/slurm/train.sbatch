#!/bin/sh
#SBATCH --job-name=train
#SBATCH --nodes=4
#SBATCH --gpus-per-node=8
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive

# sbatch train.sbatch [the script's arguments]
#
# Nothing has to be running beforehand. Each node gets one launcher, which starts
# one worker for each GPU; the job's size, name and endpoint come from the step.
# A node with a failed GPU is unfit, and the job says which GPU it lacks.
#
# The launchers share a secret through your home folder. Where the nodes do not
# share homes, export COORD_SECRET before sbatch.

srun coordctl run train.py "$@"
