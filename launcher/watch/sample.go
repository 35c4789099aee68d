package watch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/model"
)

// sample is one answer of a worker's interpreter. Its lines are:
//
//	handled                             the script has given dumpSignal a handler of its own
//	Thread 0x7f…                        and then its frames, as faulthandler writes them
//	waits                               the main thread is in a call of some `wait`
//	peer RANK                           it is in a send to, or a receive from, that rank
//	groups                              the list of process groups has changed, and follows
//	group NAME⇥LABEL⇥RANK,RANK,…
//	issued NAME⇥COUNT                   the operations that were issued in a group
//	gloo JSON, nccl JSON                a backend's flight recorder
//	error TEXT                          why the rest is missing
type sample struct {
	handled bool
	stack   stack
	threads []stack
	waits   bool
	peer    *int
	groups  []group
	// issued is by the group's name.
	issued     map[string]int64
	gloo, nccl recorder
	err        string
}

// group is a process group. ranks has its members' ranks in the job, by their rank in the group.
type group struct {
	model.ProcessGroup
	ranks []int
}

// parse reads an answer. groups is the list that it has unless it gives another.
func parse(lines []string, main uint64, groups []group) sample {
	s := sample{groups: groups, issued: map[string]int64{}}
	s.stack, s.threads = parseStacks(lines, main)
	for _, line := range lines {
		switch word, rest, _ := strings.Cut(line, " "); word {
		case "handled":
			s.handled = true
		case "waits":
			s.waits = true
		case "peer":
			if peer, err := strconv.Atoi(rest); err == nil {
				s.peer = &peer
			}
		case "groups":
			s.groups = nil
		case "group":
			s.groups = append(s.groups, parseGroup(rest))
		case "issued":
			name, count, _ := strings.Cut(rest, "\t")
			s.issued[name], _ = strconv.ParseInt(count, 10, 64)
		case "gloo":
			s.gloo = parseRecorder(rest)
		case "nccl":
			s.nccl = parseRecorder(rest)
		case "error":
			s.err = rest
		}
	}
	return s
}

func parseGroup(text string) (g group) {
	g.Name, text, _ = strings.Cut(text, "\t")
	label, members, _ := strings.Cut(text, "\t")
	if label != "undefined" {
		g.Label = fmt.Sprintf("%.64s", label)
	}
	for member := range strings.SplitSeq(members, ",") {
		rank, _ := strconv.Atoi(member)
		g.ranks = append(g.ranks, rank)
	}
	g.Members = hostlist.Strides(g.ranks)
	return g
}

// counters differ between two samples if the worker has advanced.
type counters struct {
	stage                       model.Stage
	groups                      int
	issued, enqueued, completed int64
}

// counters needs the stage of the sample before, since a worker that has left looks like one that has not joined.
func (s *sample) counters(before model.Stage) counters {
	c := counters{groups: len(s.groups)}
	for _, count := range s.issued {
		c.issued += count
	}
	for _, r := range []recorder{s.gloo, s.nccl} {
		for _, status := range r.Status {
			c.enqueued, c.completed = c.enqueued+max(status.Enqueued, 0), c.completed+max(status.Completed, 0)
		}
	}
	switch {
	case s.stack.joining():
		c.stage = model.Joining
	case c.groups > 0 && c.issued+c.enqueued > 0:
		c.stage = model.Communicating
	case c.groups > 0:
		c.stage = model.Joined
	case before >= model.Joined:
		c.stage = model.Left
	}
	return c
}

// waiting reports whether the worker is held up by other ranks.
//
// A collective that is unfinished does not show that on gloo, which runs it beside the script,
// and may count it as unfinished for good if a later one has overtaken it. On NCCL it holds up the GPU.
func (s *sample) waiting() bool {
	return s.stack.call() != "" || s.waits && len(s.groups) > 0 || s.nccl.unfinished() || s.gloo.unfinished() && s.stack.mayAwaitWork()
}

// sending reports whether the worker is in a send or a receive, or has been in one since its last collective.
func (s *sample) sending() bool {
	return slices.Contains([]string{"send", "recv", "isend", "irecv", "batch_isend_irecv"}, s.stack.call()) ||
		s.stack.has("/torch/distributed/pipelining/", "/pipeline_parallel/", "/deepspeed/runtime/pipe/") ||
		s.waits && len(s.groups) > 0 && !s.gloo.unfinished() && !s.nccl.unfinished() && s.stack.call() == "" && s.issuedMore()
}

// issuedMore reports whether the groups count more operations than the recorders have seen. gloo records no send or receive.
func (s *sample) issuedMore() bool {
	c := s.counters(model.Unjoined)
	return c.issued > c.enqueued
}

// operation returns the oldest operation that the worker has not finished, if there is one,
// and the latest collective that it has finished in each group. It needs the recorders' entries.
func (s *sample) operation(index func(model.ProcessGroup) int) (oldest *model.Operation, finished map[int]int64) {
	finished = map[int]int64{}
	entries := slices.Concat(s.nccl.Entries, s.gloo.Entries)
	for i, e := range entries {
		at := slices.IndexFunc(s.groups, func(g group) bool { return g.Name == e.Group[0] })
		if at < 0 {
			continue
		}
		switch g := s.groups[at]; {
		case !e.done() && oldest == nil:
			oldest = e.operation(g, index(g.ProcessGroup))
			oldest.Unusual = unusual(entries[:i+1])
		case e.done() && !e.P2P && e.Sequence <= s.issued[g.Name]: // a greater one is of an earlier group with the name
			finished[index(g.ProcessGroup)] = e.Sequence
		}
	}
	switch call := s.stack.call(); {
	case s.peer != nil:
		return &model.Operation{Name: call, Peer: s.peer}, finished
	case oldest != nil:
		return oldest, finished
	case call != "":
		return &model.Operation{Name: call}, finished
	case s.waits && len(s.groups) > 0:
		return &model.Operation{Name: "Work.wait"}, finished
	}
	return nil, finished
}
