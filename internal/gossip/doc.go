// Package gossip finds out who can hear whom, without the help of etcd.
//
// Every agent and coordinator is an [Endpoint] with one port, UDP and TCP, on
// which it answers pings. The leading coordinator runs a [Pinger], so that it
// never judges a node by its lease alone.
//
// The same port carries a memberlist [Pool] for each job that has ranks on the
// node. There the job's nodes learn of one another, and of which have finished.
// A node that loses its lease pings them to learn whether it is the one cut off.
package gossip
