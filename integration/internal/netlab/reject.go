//go:build linux

package netlab

import "fmt"

// Reject gives a host a firewall that answers for a range of its ports as if nothing listened there.
func (l *Lab) Reject(h *Host, first, last int) {
	l.t.Helper()
	l.run(fmt.Sprintf("table ip firewall {\nchain input {\ntype filter hook input priority 0\n"+
		"iifname eth0 meta l4proto {tcp, udp} th dport %d-%d reject\n}\n}\n", first, last), h.Command("nft", "-f", "-")...)
}
