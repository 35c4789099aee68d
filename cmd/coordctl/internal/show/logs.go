package show

import (
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/internal/cli"
	"github.com/rankcoord/rankcoord/internal/hostlist"
)

// longestLine is how much of an unfinished line is held back.
const longestLine = 16 << 10

// terminalCode matches what sets a colour or moves the cursor.
var terminalCode = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]`) })

// LogLines writes workers' output, which may come in pieces, as whole lines.
type LogLines struct {
	// Bare leaves out the rank before each line.
	Bare       bool
	unfinished map[int]string // by rank
}

// Write writes the lines that log completes. Of a progress bar, which completes none, it writes the latest drawing.
func (l *LogLines) Write(w io.Writer, log api.RankLog) {
	if l.unfinished == nil {
		l.unfinished = map[int]string{}
	}
	if log.Skipped > 0 {
		l.flush(w, log.Rank)
		l.line(w, log.Rank, fmt.Sprintf("(%s left out)", Count(int(log.Skipped), "byte")))
	}
	lines := strings.Split(l.unfinished[log.Rank]+log.Text, "\n")
	rest := lines[len(lines)-1]
	for _, line := range lines[:len(lines)-1] {
		l.line(w, log.Rank, line)
	}
	if l.unfinished[log.Rank] = rest; len(rest) > longestLine || strings.Contains(strings.TrimSuffix(rest, "\r"), "\r") {
		l.flush(w, log.Rank)
	}
}

// Flush writes the lines that are unfinished.
func (l *LogLines) Flush(w io.Writer) {
	for _, rank := range slices.Sorted(maps.Keys(l.unfinished)) {
		l.flush(w, rank)
	}
}

func (l *LogLines) flush(w io.Writer, rank int) {
	if rest := l.unfinished[rank]; rest != "" {
		l.line(w, rank, rest)
	}
	delete(l.unfinished, rank)
}

// line writes what a terminal would be left showing, without its colours.
func (l *LogLines) line(w io.Writer, rank int, text string) {
	text = strings.TrimRight(terminalCode().ReplaceAllString(text, ""), "\r")
	cells := strings.Split(text[strings.LastIndexByte(text, '\r')+1:], "\t")
	for i := range cells {
		cells[i] = cli.Printable(cells[i])
	}
	fmt.Fprintln(w, when(!l.Bare, fmt.Sprintf("[rank %d] ", rank))+strings.Join(cells, "\t"))
}

// Failures writes each failure's output under a heading.
func Failures(w io.Writer, failures []api.PastFailure, zone *time.Location) {
	for _, f := range failures {
		linef(w, "--- %s: %v", join(", ", when(!f.Time.IsZero(), f.Time.In(zone).Format(time.DateTime)), f.Job, fmt.Sprint("generation ", f.Generation)), f.Failure)
		lines := LogLines{Bare: true}
		lines.Write(w, api.RankLog{Text: FailureText(f)})
		lines.Flush(w)
	}
}

// FailureText is a failed worker's Log, followed by its Output unless that is part of it, as a traceback from an error file is not.
func FailureText(f api.PastFailure) string {
	if strings.Contains(terminalCode().ReplaceAllString(f.Log, ""), f.LastLine()) {
		return f.Log
	}
	return join("\n", strings.TrimSuffix(f.Log, "\n"), strings.TrimSpace(f.Output))
}

// LogNotes says what an answer leaves out.
func LogNotes(logs api.Logs) (notes []string) {
	if len(logs.Missing) > 0 {
		notes = append(notes, "some output is missing: "+Missing(logs.Missing))
	} else if len(logs.Ranks) == 0 {
		notes = append(notes, fmt.Sprintf("the job's nodes have no such output of generation %d", logs.Generation))
	}
	if logs.MoreRanks > 0 {
		notes = append(notes, fmt.Sprintf("%s left out: --rank shows any one", Count(logs.MoreRanks, "later rank")))
	}
	return notes
}

// Missing says on one line why some nodes gave no answer, given the reason of each.
func Missing(reasons map[string]string) string {
	var nodes grouping[string]
	for _, node := range slices.SortedFunc(maps.Keys(reasons), hostlist.Compare) {
		nodes.add(reasons[node], node)
	}
	return strings.Join(nodes.describe(func(why string, names []string) string { return hostlist.Brief(names) + ": " + why }), "; ")
}
