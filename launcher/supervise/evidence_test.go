package supervise

import (
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

func raised(frame, exception string) string {
	return "Traceback (most recent call last):\n  File \"train.py\", line 3, in " + frame + "\n    step()\n" + exception + "\n"
}

// ranked is how PyTorch prints an exception that nothing caught.
func ranked(text string) string {
	return "[rank1]: " + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n[rank1]: ") + "\n"
}

func TestWhenAnErrorCameToLight(t *testing.T) {
	own := raised("<module>", "ValueError: bad batch")
	for name, test := range map[string]struct {
		// first is on stderr at the start, and later on stdout a second after.
		first, later string
		age          time.Duration
		fatal, dated bool
	}{
		"uncaught under PyTorch, however slow": {first: ranked(own), later: "syncing\n", age: time.Hour, fatal: true, dated: true},
		"from the top, and silent since":       {first: own, age: 3 * time.Second, fatal: true, dated: true},
		"from the top, and carried on":         {first: own, later: "step 2\n", age: 3 * time.Second},
		"from the top, long ago":               {first: own, age: time.Minute},
		"caught in a function or a thread":     {first: raised("load", "OSError"), age: time.Second, dated: true},
		"no traceback":                         {first: "warning\n", age: time.Second},
	} {
		start := time.Unix(1000, 0)
		e := evidence{now: start.Add(test.age)}
		for _, b := range []byte(test.first) {
			e.stderr.add([]byte{b}, start)
		}
		if test.later != "" {
			e.stdout.add([]byte(test.later), start.Add(time.Second))
		}
		var report api.Exit
		if e.explain(&report); e.fatal() != test.fatal || report.Time.Equal(start) != test.dated {
			t.Errorf("%s: fatal is %v, and the time %v after the start", name, e.fatal(), report.Time.Sub(start))
		}
	}
}

func TestOnlyAPeersGoingIsPeerLost(t *testing.T) {
	const (
		gloo    = "RuntimeError: [/pytorch/third_party/gloo/gloo/transport/tcp/pair.cc:547] "
		warning = "[rank1]:[W101 TCPStore.cpp:125] [c10d] recvValue failed: Connection reset by peer\n"
	)
	for _, test := range []struct {
		stderr, signal string
		want           bool
	}{
		{stderr: ranked(raised("<module>", gloo+"Connection closed by peer [127.0.0.1]:4242")), want: true},
		{stderr: raised("<module>", gloo+"Read error [127.0.0.1]:4242: Connection reset by peer"), want: true},
		{stderr: raised("<module>", "torch.distributed.DistNetworkError: Failed to recv, got 0 bytes. Connection was likely closed."), want: true},
		{stderr: raised("<module>", "torch.distributed.DistBackendError: NCCL error in: a.cpp:1, remote process exited or there was a network error"), want: true},
		{stderr: "terminate called after throwing an instance of 'c10::DistBackendError'\n  what():  NCCL error: remote process exited\nframe #0\n", signal: "SIGABRT", want: true},
		{stderr: raised("<module>", gloo+"Timed out waiting 1000ms for recv operation to complete")},
		{stderr: raised("<module>", "ConnectionResetError: [Errno 104] Connection reset by peer")},
		{stderr: ranked(raised("<module>", "ValueError: bad batch")) + warning},
		{stderr: warning, signal: "SIGSEGV"},
	} {
		e, report := evidence{now: time.Now()}, api.Exit{Signal: test.signal}
		e.stderr.add([]byte(test.stderr), e.now)
		if e.explain(&report); report.PeerLost != test.want {
			t.Errorf("PeerLost is %v for:\n%s", report.PeerLost, test.stderr)
		}
	}
}

func TestOOMKillsAreCountedAsNearAsPossibleAndForgotten(t *testing.T) {
	for cgroups, counter := range map[string]string{
		"0::/job/step\n":        "sys/fs/cgroup/job/memory.events",
		"4:memory:/job\n0::/\n": "sys/fs/cgroup/memory/job/memory.oom_control",
		"4:memory:/docker/a\n":  "sys/fs/cgroup/memory/memory.oom_control",
		"0::/\n":                "proc/vmstat",
	} {
		root := fstest.MapFS{"proc/self/cgroup": {Data: []byte(cgroups)}}
		set := func(file, count string) {
			root[file] = &fstest.MapFile{Data: []byte("oom_kill_disable 0\noom_kill " + count + "\n")}
		}
		set("proc/vmstat", "7")
		set(counter, "1")
		w := newOOMWatch(root)
		set("proc/vmstat", "8")
		set(counter, "1")
		before := w.struck()
		set(counter, "2")
		w.sample()
		soon := w.struck()
		w.sample()
		if before || !soon || w.struck() {
			t.Errorf("%s: struck is %v before the kill, %v soon after and %v long after", counter, before, soon, w.struck())
		}
	}
}
