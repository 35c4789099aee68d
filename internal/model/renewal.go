package model

import "slices"

// Renewal says that a generation seats its nodes as an earlier one did. A node
// that watches the head can then work out its new share from the old one.
type Renewal struct {
	// Of is the earlier generation.
	Of int64 `json:"of"`
	// Except lists, in order, the node ranks whose seats or pools have changed.
	Except []int `json:"except,omitempty"`
}

// Covers reports whether the head has all that a share, which may be nil, lacks to be up to date.
func (h *Head) Covers(s *Share) bool {
	if s == nil || s.Released || s.UID != h.UID {
		return false
	}
	_, changed := slices.BinarySearch(h.Renews.Except, s.NodeRank)
	return s.Generation == h.Generation || s.Generation == h.Renews.Of && !changed
}

// Under returns the share as the leader would write it for a head, or as it is if the head does not cover it.
func (s *Share) Under(h *Head) *Share {
	if h == nil || !h.Covers(s) {
		return s
	}
	next := *s
	next.Outline, next.Ended = h.Outline, h.Ended
	if h.RollCall != 0 || h.Generation != s.Generation { // a share keeps its generation's last roll call
		next.RollCall = h.RollCall
	}
	return &next
}
