// Package faults tests the promises under crashes and partitions, on a network of namespaces.
//
// Programs are killed, frozen and restarted, devices fail, and nftables makes the partitions.
// Two checks run throughout. Observers keep asking agents and coordinators for every rank, and
// package history holds their answers to the promises. And real workers write to a shared
// file, in which two generations of one rank must never write in turn.
//
// `make test-system` causes each kind of fault once, under standing coordinators (faultLab) and
// in a job that its launchers host (hostLab). `make soak` draws them at random, and prints
// the COORD_SOAK_SEED that repeats the run. Both need root.
package faults
