//go:build bench

package agent

// JoinNoPools keeps this process's agents out of their jobs' gossip pools, though they still
// answer the leader's pings. It is for a benchmark that has a thousand agents on a few cores,
// and must be called before any has started. The programs are built without it.
func JoinNoPools() { joinsPools = false }
