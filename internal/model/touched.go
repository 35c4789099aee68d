package model

// mostTouched bounds a Touched that nobody reads.
const mostTouched = 1 << 16

// Touched names what may have changed in a State since its reader last looked. The zero value is nothing.
type Touched struct {
	// All stands for every node and job.
	All bool
	// Nodes has ids, Jobs the names of jobs and heads, and Runs uids.
	Nodes, Jobs, Runs map[string]struct{}
}

// Node adds a node's id.
func (t *Touched) Node(id string) { t.add(&t.Nodes, id) }

// Job adds a job's name.
func (t *Touched) Job(name string) { t.add(&t.Jobs, name) }

// Run adds a job's uid.
func (t *Touched) Run(uid string) { t.add(&t.Runs, uid) }

func (t *Touched) add(set *map[string]struct{}, key string) {
	switch {
	case t.All || len(*set) >= mostTouched:
		*t = Touched{All: true}
	case *set == nil:
		*set = map[string]struct{}{key: {}}
	default:
		(*set)[key] = struct{}{}
	}
}
