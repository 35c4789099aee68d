// Package slurm tests the shipped batch script, and coordctl, on a real Slurm cluster in namespaces.
//
// The cluster has a slurmctld and four slurmd whose names are not in DNS. It uses
// proctrack/linuxproc, KillOnBadExit=1 and simulated GPUs. That plugin signals every process
// of a task, so kill(1) stands in for a Slurm that signals only the launcher.
package slurm
