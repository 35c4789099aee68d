package watch

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rankcoord/rankcoord/internal/model"
)

// sampleOf reads an answer whose main thread is in some frames, each "FILE FUNCTION", and then in train.py.
func sampleOf(frames []string, lines ...string) sample {
	all := []string{"Thread 0x1"}
	for _, f := range append(frames, "/home/train.py main") {
		file, function, _ := strings.Cut(f, " ")
		all = append(all, framePrefix+file+`", line 7 in `+function)
	}
	return parse(append(append(all, "groups", "group 3\tpp\t2,6", "issued 3\t9"), lines...), 1, nil)
}

var (
	inAllReduce = []string{"/site-packages" + c10d + " all_reduce"}
	inSave      = []string{"/site-packages/torch/serialization.py save"}
)

func TestNCCLsOldestUnfinishedOperation(t *testing.T) {
	const status = `nccl {"pg_status":{"1":{"last_completed_collective":"7","last_enqueued_collective":"9","last_started_collective":"-1"}},"entries":[`
	for entries, want := range map[string]*model.Operation{
		`{"process_group":["3","pp"],"collective_seq_id":7,"profiling_name":"nccl:broadcast","state":"completed"},` +
			`{"process_group":["3","pp"],"collective_seq_id":8,"profiling_name":"nccl:all_reduce","input_sizes":[[2,3]],"input_dtypes":["Float"],"state":"scheduled"},` +
			`{"process_group":["3","pp"],"collective_seq_id":9,"profiling_name":"nccl:broadcast","state":"scheduled"}`: {Name: "all_reduce", Sequence: 8, Group: 5, Shape: "6 × Float"},
		`{"process_group":["3","pp"],"is_p2p":true,"profiling_name":"nccl:recv 0<-1","state":"scheduled"}`: {Name: "recv", Peer: new(6)},
		`{"process_group":["3","pp"],"is_p2p":true,"profiling_name":"nccl:coalesced","state":"scheduled"}`: {Name: "coalesced"},
	} {
		s := sampleOf(nil, status+entries+"]}")
		got, _ := s.operation(func(model.ProcessGroup) int { return 5 })
		if diff := cmp.Diff(want, got); diff != "" || !s.waiting() {
			t.Errorf("%s: waiting is %v, and (-want +got):\n%s", entries, s.waiting(), diff)
		}
	}
}

func TestAnOperationThatBreaksAHabit(t *testing.T) {
	for names, want := range map[string]bool{"a": false, "ab": false, "abcab": false, "abcac": true, "abacabac": false, "abxc": false, "aaab": true} {
		var entries []entry
		for _, name := range names {
			entries = append(entries, entry{Name: string(name)})
		}
		if got := unusual(entries); got != want {
			t.Errorf("%s: got %v", names, got)
		}
	}
}

func TestAWorkerThatIsShortOfACoreStillComputes(t *testing.T) {
	for states, want := range map[string]bool{"RRSRRRSR": true, "SSRSSSRS": false} {
		var h history
		for i, state := range []byte(states) {
			h = h.with(usage{at: time.Unix(1, 0).Add(time.Duration(i) * quietPeriod), state: state})
		}
		if got := h.computing(); got != want {
			t.Errorf("%s: got %v", states, got)
		}
	}
}

func TestAnImportIsShownAsInATraceback(t *testing.T) {
	s := stack{{"<frozen importlib._bootstrap>", "488", "_call_with_frames_removed"}, {"/home/train.py", "1", "<module>"}}
	if diff := cmp.Diff([]string{"train.py:1 in <module>"}, s.describe()); diff != "" || s.task() != "is importing a module" {
		t.Errorf("it %s, and (-want +got):\n%s", s.task(), diff)
	}
}

func TestWhoLosesItsGrace(t *testing.T) {
	const never = 0
	for name, c := range map[string]struct {
		before, after []string
		// written is by look, and repeats its last.
		written []int64
		hung    bool
		want    time.Duration
	}{
		"blocked":                           {before: inAllReduce, after: inAllReduce, want: stuckTime},
		"blocked, with a thread that saves": {before: inAllReduce, after: inAllReduce, written: []int64{0, 1 << 20}, want: tick + restTime},
		"in its handler":                    {after: inSave, hung: true, want: never},
		"a save that waits for its peers":   {after: append(inAllReduce, "/torch/distributed/checkpoint/utils.py save"), want: never},
		"in a handler of its own":           {after: []string{"/home/train.py handler"}, hung: true, want: never},
		"in a long step":                    {want: never},
		"the culprit of a hang":             {hung: true, want: stuckTime},
	} {
		var s stuckness
		var got time.Duration
		s.before(new(sampleOf(c.before)))
		s.before(new(sampleOf(c.after)))
		for i := 0; i < 100 && got == never; i++ {
			seen, u := observation{sample: sampleOf(c.after)}, usage{at: time.Unix(1, 0).Add(time.Duration(i) * tick), state: 'S'}
			if len(c.written) > 0 {
				u.written = c.written[min(i, len(c.written)-1)]
			}
			if s.add(seen, u, c.hung) {
				got = time.Duration(i) * tick
			}
		}
		if got != c.want {
			t.Errorf("%s: killed after %v, want %v", name, got, c.want)
		}
	}
}

func TestOneLongPauseDoesNotChangeAPace(t *testing.T) {
	var p pace
	waiting, working := sampleOf(inAllReduce), sampleOf(nil)
	for i := range 1200 {
		s, paused := &working, i >= 300 && i < 900
		if !paused && i%2 == 0 {
			s = &waiting
		}
		p.add(time.Unix(1, 0).Add(time.Duration(i)*samplePeriod), s, !paused)
	}
	if got := p.report(); got.Working < 0.48 || got.Working > 0.52 || got.Windows != model.PaceWindows {
		t.Errorf("got %+v, want a half", got)
	}
}
