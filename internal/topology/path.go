// Package topology finds a node's place in the network, from a flag, Slurm's
// variables, Kubernetes labels or one of Slurm's topology files.
//
// A place is a path: the switches above the node, the top one first, without the
// node itself. Tiers count from the end of a path, so where a source says that a
// link skips a tier, the switch below stands in for the missing one.
package topology

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxTiers      = 16
	maxSwitchName = 253
)

// ParsePath reads a path such as "spine1/leaf2". Empty text is no path.
func ParsePath(s string) ([]string, error) {
	inner := strings.Trim(strings.TrimSpace(s), "/")
	if inner == "" {
		return nil, nil
	}
	if strings.Count(inner, "/") >= maxTiers {
		return nil, fmt.Errorf("topology %.64q has more than the limit of %d tiers", s, maxTiers)
	}
	path := strings.Split(inner, "/")
	for i := range path {
		path[i] = strings.TrimSpace(path[i])
		if err := checkSwitchName(path[i]); err != nil {
			return nil, fmt.Errorf("topology %.64q: %w; write it like spine1/leaf2", s, err)
		}
	}
	return path, nil
}

func checkSwitchName(name string) error {
	switch {
	case name == "":
		return errors.New("a switch has no name")
	case len(name) > maxSwitchName:
		return fmt.Errorf("a switch's name is longer than the limit of %d bytes", maxSwitchName)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return errors.New("a switch's name has a character that cannot be printed")
	}
	return nil
}

// FromSlurm returns the path in SLURM_TOPOLOGY_ADDR, such as "top.leaf.gpu01".
// pattern is SLURM_TOPOLOGY_ADDR_PATTERN, such as "switch.switch.node"; it may be
// empty unless the node's name has dots. A part that is a hostlist, for switches
// that serve side by side, stays one name.
func FromSlurm(addr, pattern string) []string {
	parts := strings.Split(strings.TrimSpace(addr), ".")
	tiers := len(parts) - 1
	if pattern = strings.TrimSpace(pattern); pattern != "" {
		tiers = min(tiers, strings.Count(pattern, "."))
	}
	// A ring or a torus adds the node's own position, as in "ring:position.node".
	if strings.Contains(pattern, ":") {
		parts[0], _, _ = strings.Cut(parts[0], ":")
	}
	return closeGaps(parts[:tiers])
}

// closeGaps makes a path of tiers, top first, of which some are empty. It drops
// those at either end, and gives the others the name of the switch below.
func closeGaps(tiers []string) []string {
	for len(tiers) > 0 && tiers[0] == "" {
		tiers = tiers[1:]
	}
	for len(tiers) > 0 && tiers[len(tiers)-1] == "" {
		tiers = tiers[:len(tiers)-1]
	}
	if len(tiers) == 0 {
		return nil
	}
	for i := len(tiers) - 2; i > 0; i-- {
		if tiers[i] == "" {
			tiers[i] = tiers[i+1]
		}
	}
	return tiers[max(0, len(tiers)-maxTiers):]
}
