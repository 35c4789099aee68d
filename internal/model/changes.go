package model

import "github.com/rankcoord/rankcoord/api"

// Changes is what the leader has decided to write, in the order of the fields.
// Each JobChange is atomic, and nothing after one that fails may be written.
type Changes struct {
	Jobs     []JobChange
	Shares   []ShareChange
	Orders   []OrdersChange
	Verdicts []VerdictChange
	// Events are those that belong to no JobChange.
	Events []api.Event
	// Forget lists nodes to remove with all their records, and Offers the
	// offers to remove. Each is spared if its node has written since.
	Forget []Removal
	Offers []Removal
	// Expired lists finished jobs to delete.
	Expired []*Job
	// OldEvents lists, by sequence number, events to delete.
	OldEvents []int64
}

// Empty reports whether there is nothing to write.
func (c *Changes) Empty() bool {
	return len(c.Jobs)+len(c.Shares)+len(c.Orders)+len(c.Verdicts)+
		len(c.Events)+len(c.Forget)+len(c.Offers)+len(c.Expired)+len(c.OldEvents) == 0
}

// JobChange replaces a job's head.
type JobChange struct {
	// Job is the job that the decision was made for, and nil if it has been deleted.
	Job *Job
	// Previous is nil for a job's first head, and Head is nil to remove it.
	Previous, Head *Head
	// Plan is set when Head begins a generation, and Orders then spends its master port.
	Plan   *Plan
	Orders *OrdersChange
	Events []api.Event
	// PastFailure and LastPlan, if set, go into the archive.
	PastFailure *api.PastFailure
	LastPlan    *api.LastPlan
}

// ShareChange writes one share, or removes it if Share is nil.
type ShareChange struct {
	Node, UID string
	Share     *Share
}

// OrdersChange replaces a node's port orders.
type OrdersChange struct {
	Node   string
	Orders PortOrders
}

// VerdictChange replaces a node's verdict.
type VerdictChange struct {
	Node    string
	Verdict Verdict
}

// Removal names a node, or one of its offers, and the revision that its status had.
type Removal struct {
	Node           string
	Offer          string
	StatusRevision int64
}
