// Package resident shrinks the resident set of a process that has settled down.
//
// coordctl is a large program, most of whose code runs only as it starts, and
// Linux maps an executable in pieces of up to 2 MiB. Those pages are clean and
// shared, but whatever adds up a job's resident memory, as Slurm's accounting
// can, charges them to the launcher and again to each of its keepers.
package resident
