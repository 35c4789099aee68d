package supervise

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

const (
	// maxTail is how much of a stream is searched for a traceback.
	maxTail = 32 << 10
	// lastLines is how many lines stand in for a traceback.
	lastLines = 20

	tracebackStart = "Traceback (most recent call last)"
	crashStart     = "Fatal Python error: "
	// printTime is how long a traceback may take to arrive. Later output shows that the worker carried on.
	printTime = 200 * time.Millisecond
	// exitTime is how long a worker may be silent after an error and still be taken to be exiting.
	exitTime = 10 * time.Second
)

// Each is compiled on first use, since the keeper starts from the same executable.
var (
	// rankPrefix is what PyTorch puts before each line of an exception that nothing caught.
	rankPrefix = lazyRegexp(`\[rank\d+\]: `)
	// outermostFrame is where the traceback of such an exception starts.
	outermostFrame = lazyRegexp(`, in (<module>|_run_module_as_main)$`)
	// A line tells of a peer's going if it names both a library and a lost
	// connection. A script's own connection, as to its data, is its own error.
	library = lazyRegexp(`(?i)gloo|nccl|c10d|TCPStore|Dist(Network|Store|Backend)Error`)
	lost    = lazyRegexp(`(?i)(closed|reset) by (remote )?peer|connection was likely closed|broken pipe|socket (unexpectedly )?closed|remote process exit|ncclRemoteError`)
)

func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// tail is the end of a stream.
type tail struct {
	text []byte
	// writtenAt is when the last text came, and tracebackAt when the last traceback began.
	writtenAt, tracebackAt time.Time
}

func (t *tail) add(text []byte, now time.Time) {
	unsearched := max(0, len(t.text)-len(tracebackStart)+1)
	t.text, t.writtenAt = append(t.text, text...), now
	if bytes.Contains(t.text[unsearched:], []byte(tracebackStart)) {
		t.tracebackAt = now
	}
	if len(t.text) > 2*maxTail {
		t.text = slices.Delete(t.text, 0, len(t.text)-maxTail)
	}
}

// traceback is what matters here of one of Python's.
type traceback struct {
	// uncaught is set if PyTorch marked it so, and fromTop if nothing but the script's top level can have caught it.
	uncaught, fromTop bool
	// exception is the line that follows the frames.
	exception string
}

// lastTraceback returns the zero traceback if text has none.
func lastTraceback(text string) (t traceback) {
	start := strings.LastIndex(text, tracebackStart)
	if start < 0 {
		return t
	}
	lines := strings.Split(text[strings.LastIndexByte(text[:start], '\n')+1:], "\n")
	t.uncaught = rankPrefix().MatchString(lines[0])
	for i, line := range lines[1:] {
		line = strings.TrimRight(rankPrefix().ReplaceAllString(line, ""), "\r")
		isFrame := strings.HasPrefix(line, " ")
		if i == 0 {
			t.fromTop = !isFrame || outermostFrame().MatchString(line)
		}
		if !isFrame {
			t.exception = line
			break
		}
	}
	return t
}

// evidence is what a worker has shown of an error by now.
type evidence struct {
	now            time.Time
	stdout, stderr tail
	// recorded is the text of its error file.
	recorded   string
	recordedAt time.Time
}

// printed returns the last traceback on stderr, unless the worker carried on after it.
func (e evidence) printed() (_ traceback, ok bool) {
	t, at := lastTraceback(string(e.stderr.text)), e.stderr.tracebackAt
	silent := e.stdout.writtenAt.Sub(at) < printTime && e.stderr.writtenAt.Sub(at) < printTime
	return t, t.uncaught || !at.IsZero() && silent && e.now.Sub(at) < exitTime
}

// fatal reports whether a worker that is still there is on its way out with an error.
func (e evidence) fatal() bool {
	t, ok := e.printed()
	return e.recorded != "" || ok && (t.uncaught || t.fromTop)
}

// explain fills in the Output, Time and PeerLost of a failure.
func (e evidence) explain(report *api.Exit) {
	text := cmp.Or(e.recorded, lastWords(string(e.stderr.text)), lastWords(string(e.stdout.text)))
	report.Output = strings.ToValidUTF8(text[max(0, len(text)-api.MaxOutputBytes):], "?")

	var cause string
	report.Time = e.now
	switch t, printed := e.printed(); {
	case e.recorded != "":
		cause = cmp.Or(lastTraceback(e.recorded).exception, e.recorded)
		if e.recordedAt.Before(e.now) { // a file server has a clock of its own
			report.Time = e.recordedAt
		}
	case printed:
		cause, report.Time = t.exception, e.stderr.tracebackAt
	case report.Signal == "SIGABRT" || report.Status == 128+int(syscall.SIGABRT):
		// NCCL's watchdog throws in C++, which prints the message and aborts.
		_, cause, _ = strings.Cut(string(e.stderr.text), "terminate called")
	case report.Signal == "" && e.now.Sub(e.stderr.writtenAt) < exitTime:
		cause = text[strings.LastIndexByte(text, '\n')+1:]
	}
	report.PeerLost = slices.ContainsFunc(strings.Split(cause, "\n"), func(line string) bool {
		return library().MatchString(line) && lost().MatchString(line)
	})
}

// lastWords returns the last lines of output, and more if they would cut a
// Python traceback short. Of a line that was redrawn it keeps what was seen last.
func lastWords(output string) string {
	lines := strings.Split(strings.TrimRight(output, " \t\r\n"), "\n")
	first, traceback := max(0, len(lines)-lastLines), len(lines)
	for i, line := range lines {
		line = strings.TrimRight(line, "\r")
		lines[i] = line[strings.LastIndexByte(line, '\r')+1:]
		if strings.Contains(line, tracebackStart) {
			traceback = i
		} else if strings.Contains(line, crashStart) {
			first = max(0, i-lastLines) // what made the worker abort comes before its stacks
		}
	}
	// faulthandler ends with a long list, which would take the place of the line that crashed.
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "Extension modules: ") })
	return strings.TrimRight(strings.Join(lines[min(first, traceback, len(lines)):], "\n"), "\n")
}
