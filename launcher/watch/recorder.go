package watch

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/internal/model"
)

// recorder is a dump of PyTorch's flight recorder.
type recorder struct {
	// Status is by an id that only this process has for a group.
	Status map[string]struct {
		Enqueued  int64 `json:"last_enqueued_collective,string"`
		Completed int64 `json:"last_completed_collective,string"`
	} `json:"pg_status"`
	// Entries has the oldest first.
	Entries []entry `json:"entries"`
}

// parseRecorder keeps what it understands, since the format is PyTorch's private one.
func parseRecorder(text string) (r recorder) {
	_ = json.Unmarshal([]byte(text), &r)
	return r
}

func (r recorder) unfinished() bool {
	for _, status := range r.Status {
		if status.Enqueued > max(status.Completed, 0) {
			return true
		}
	}
	return false
}

// entry is one operation that a worker has issued.
type entry struct {
	// Group is the name and the label.
	Group    [2]string `json:"process_group"`
	Sequence int64     `json:"collective_seq_id"`
	P2P      bool      `json:"is_p2p"`
	// Name is such as "gloo:all_reduce", "nccl:send 0->1" or "nccl:recv 1<-0", with ranks in the group.
	Name    string    `json:"profiling_name"`
	Sizes   [][]int64 `json:"input_sizes"`
	Types   []string  `json:"input_dtypes"`
	State   string    `json:"state"`
	Retired bool      `json:"retired"`
}

// done looks at both fields, since gloo never changes the state and NCCL retires an entry late.
func (e entry) done() bool { return e.Retired || e.State == "completed" }

func (e entry) like(other entry) bool {
	return e.Group == other.Group && e.Name == other.Name && slices.EqualFunc(e.Sizes, other.Sizes, slices.Equal) && slices.Equal(e.Types, other.Types)
}

// unusual reports whether the last of some entries breaks a habit: the like of
// the one before it has come earlier too, and was never followed by its like.
func unusual(entries []entry) (broken bool) {
	last := len(entries) - 1
	for i := 1; i < last; i++ {
		if entries[i-1].like(entries[last-1]) {
			if entries[i].like(entries[last]) {
				return false
			}
			broken = true
		}
	}
	return broken
}

// uniform lists the collectives to which every member gives the same tensors.
var uniform = []string{"all_reduce", "broadcast", "reduce", "_all_gather_base", "_reduce_scatter_base"}

func (e entry) operation(g group, index int) *model.Operation {
	name, ranks, _ := strings.Cut(e.Name[strings.IndexByte(e.Name, ':')+1:], " ")
	op := &model.Operation{Name: fmt.Sprintf("%.64s", name)}
	if e.P2P {
		var own, peer int
		if _, err := fmt.Sscanf(strings.NewReplacer("->", " ", "<-", " ").Replace(ranks), "%d %d", &own, &peer); err == nil && uint(peer) < uint(len(g.ranks)) {
			op.Peer = &g.ranks[peer]
		}
		return op
	}
	op.Group, op.Sequence = index, e.Sequence
	if slices.Contains(uniform, name) && len(e.Sizes) == 1 && len(e.Types) == 1 {
		elements := int64(1)
		for _, size := range e.Sizes[0] {
			elements *= size
		}
		op.Shape = fmt.Sprintf("%d × %.32s", elements, e.Types[0])
	}
	return op
}
