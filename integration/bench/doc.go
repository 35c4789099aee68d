// Package bench measures rankcoord against its speed goals, each figure beside
// its baseline, and prints one table. A missed goal is a row of that table; only
// a benchmark that breaks is a failure. It needs Linux and a quiet machine:
//
//	make bench
//	make bench-full
//	make bench-full TESTFLAGS="-run 'Bench/(form|serve)'"
//
// The first is the quick form, which has the headline figures: scale, hosted, change, jobs,
// frameworks, million, restart, host and hangs. The full form has more rounds and more rows of
// those, and also form, interfaces, bytes, serve, idle, memory, herd, groups, placement, torchrun,
// tcpstore, failover, saturation, gossip and churn. These variables change them, and the table says what was run:
//
//	COORD_BENCH_QUICK                  if set, the quick form
//	COORD_BENCH_NODES          1024    nodes or launchers that have a connection each
//	COORD_BENCH_LARGE          16384   nodes that share connections
//	COORD_BENCH_SHARE          16      how many of those share one
//	COORD_BENCH_LARGE_TIMEOUT  1m      their --failure-timeout
//	COORD_BENCH_REPEATS        5       rounds of a short measurement; 3 in the quick form
//	COORD_BENCH_LARGE_REPEATS  3       rounds with the large number of nodes
//	COORD_BENCH_SATURATION     10m     how long false losses are looked for under load
//	COORD_BENCH_GOSSIP         10m     and in a full gossip pool
//	COORD_BENCH_CHURN          1h      how long jobs are made and deleted
//	COORD_BENCH_LONG                   a limit on those three, and on every other span
//	COORD_BENCH_PROFILE                a folder for profiles of the measured spans
//	COORD_TEST_PYTHON                  a Python that has torchrun beside it
//
// A span's profiles are numbered, so that pprof can add them up:
//
//	go tool pprof -top DIR/submit-coordd-*.pprof
//	go tool pprof -top DIR/submit-crowd-*.pprof
package bench
