package watch

import "time"

// usage is what the kernel says of a process at one time. The counts include its descendants.
type usage struct {
	at time.Time
	// state is the main thread's, as ps gives it, or 0 if that is unknown.
	state         byte
	cpu           time.Duration
	read, written int64
}

func (u usage) stopped() bool { return u.state == 'T' || u.state == 't' }

// history has a process's usage over the last seconds of a pause, oldest first.
type history []usage

const (
	// historySpan keeps a rank that works in bursts from seeming still between them.
	historySpan = 4 * time.Second
	// A process is busy if it uses busyCPU of a core, or moves busyBytes in historySpan.
	// Both are more than PyTorch's own threads, or a line of log each second, amount to.
	busyCPU   = 0.1
	busyBytes = 4 << 10
)

func (h history) with(u usage) history {
	for len(h) > 1 && u.at.Sub(h[1].at) >= historySpan {
		h = h[1:]
	}
	return append(h, u)
}

func (h history) last() usage {
	if len(h) == 0 {
		return usage{}
	}
	return h[len(h)-1]
}

// times counts how often the main thread was found in a state.
func (h history) times(state byte) (n int) {
	for _, u := range h {
		if u.state == state {
			n++
		}
	}
	return n
}

func (h history) uninterruptible() bool { return len(h) > 1 && h.times('D') == len(h) }

// computing is also true of a process that would compute if the machine had a core to spare.
func (h history) computing() bool {
	return len(h) > 1 && (2*h.times('R') > len(h) || float64(h.last().cpu-h[0].cpu) > busyCPU*float64(h.last().at.Sub(h[0].at)))
}

func (h history) transferring() bool {
	return len(h) > 1 && h.last().read-h[0].read+h.last().written-h[0].written >= busyBytes
}
