// Package slurm tests the shipped batch script, and coordctl, on a real Slurm cluster in namespaces.
package slurm
