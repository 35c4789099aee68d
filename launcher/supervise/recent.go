package supervise

import (
	"bytes"
	"io"
	"maps"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/rankcoord/rankcoord/api"
)

const (
	// Recent keeps this much of each worker's output, in each of so many generations.
	recentBytes       = 64 << 10
	recentGenerations = 8
	// answerBytes is as much text as fits an answer even if JSON makes six bytes of each.
	answerBytes = api.MaxAnswerBytes / 7
)

// Recent keeps the end of the workers' output in memory, for people who look at
// the job from elsewhere. It is safe for concurrent use.
type Recent struct {
	mu      sync.Mutex
	outputs map[int64]map[int]*output // by generation and rank
}

// output is the end of one worker's two streams, and how much they have had in all.
type output struct {
	text []byte
	end  int64
}

// Read answers a question about the output.
func (r *Recent) Read(q api.LogQuestion) (logs []api.RankLog) {
	r.mu.Lock()
	defer r.mu.Unlock()
	outputs := r.outputs[q.Generation]
	ranks := slices.DeleteFunc(slices.Sorted(maps.Keys(outputs)), func(rank int) bool { return rank < q.First || rank > q.Last })
	for _, rank := range ranks {
		log := outputs[rank].after(q.After[rank], min(q.Bytes, recentBytes, answerBytes/len(ranks)))
		log.Rank = rank
		logs = append(logs, log)
	}
	return logs
}

// Last returns the end of one worker's output, for its api.Exit. A nil Recent has none.
func (r *Recent) Last(generation int64, rank int) string {
	if r != nil {
		for _, log := range r.Read(api.LogQuestion{Generation: generation, First: rank, Last: rank, Bytes: api.MaxLogBytes}) {
			return log.Text
		}
	}
	return ""
}

// after returns at most limit bytes of what follows an offset. What it must cut
// starts with a whole line if it can, and it never ends in half a character.
func (o *output) after(offset int64, limit int) api.RankLog {
	unread := max(o.end-offset, 0)
	text := o.text[len(o.text)-int(min(unread, int64(len(o.text)), int64(max(limit, 0)))):]
	if _, lines, _ := bytes.Cut(text, []byte("\n")); int64(len(text)) < unread && len(lines) > len(text)/2 {
		text = lines
	}
	whole := len(text)
	for start := max(whole-utf8.UTFMax, 0); start < len(text); start++ {
		if utf8.RuneStart(text[start]) && !utf8.FullRune(text[start:]) {
			whole = start
		}
	}
	return api.RankLog{Text: string(text[:whole]), Skipped: unread - int64(len(text)), End: o.end - int64(len(text)-whole)}
}

// tap returns sinks that also keep what a worker writes to them. It adds none
// beside them, since a pipe is closed once all of its sinks have failed.
func (r *Recent) tap(a api.Assignment, sinks []io.WriteCloser) []io.WriteCloser {
	if r == nil {
		return sinks
	}
	if len(sinks) == 0 {
		sinks = []io.WriteCloser{verbatim{io.Discard}}
	}
	sinks[0] = tapped{sinks[0], r, r.outputOf(a.Generation, a.Rank)}
	return sinks
}

func (r *Recent) outputOf(generation int64, rank int) *output {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.outputs == nil {
		r.outputs = map[int64]map[int]*output{}
	}
	if r.outputs[generation] == nil {
		if len(r.outputs) == recentGenerations {
			delete(r.outputs, slices.Min(slices.Collect(maps.Keys(r.outputs))))
		}
		r.outputs[generation] = map[int]*output{}
	}
	if r.outputs[generation][rank] == nil {
		r.outputs[generation][rank] = new(output)
	}
	return r.outputs[generation][rank]
}

type tapped struct {
	io.WriteCloser
	recent *Recent
	output *output
}

func (t tapped) Write(text []byte) (int, error) {
	t.recent.mu.Lock()
	o := t.output
	if o.text, o.end = append(o.text, text...), o.end+int64(len(text)); len(o.text) > 2*recentBytes {
		o.text = slices.Delete(o.text, 0, len(o.text)-recentBytes)
	}
	t.recent.mu.Unlock()
	return t.WriteCloser.Write(text)
}
