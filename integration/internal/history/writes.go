package history

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
)

// WriterScript is a bash worker that keeps appending a line to the file in
// WRITES, as a rank overwrites its checkpoint, and once more when it is told to
// stop. It exits 0 once there is a file of that name with ".done" after it.
const WriterScript = `
write() { echo "$COORD_JOB_UID $RANK $COORD_GENERATION $$" >> "$WRITES"; }
trap 'write; exit 143' TERM
exec 3<> <(:) # never has anything to read, which makes a sleep that starts no process
until [ -e "$WRITES.done" ]; do write; read -r -t 0.05 -u 3; done
exit 0
`

// Writer is the process that writes for one rank of one generation.
type Writer struct {
	PID    string
	Writes int
}

// Writes holds the lines of WriterScript to promise 10. The order of the lines
// is the order of the writes, so no clock is needed. It is not safe for concurrent use.
type Writes struct {
	file       *bufio.Reader
	partial    string
	latest     map[jobRank]int64 // the highest generation that has written
	writers    map[generationRank]Writer
	violations []Violation
}

type jobRank struct {
	uid  string
	rank int
}

type generationRank struct {
	jobRank
	generation int64
}

// FollowWrites follows a file that may still grow.
func FollowWrites(file io.Reader) *Writes {
	return &Writes{file: bufio.NewReader(file), latest: map[jobRank]int64{}, writers: map[generationRank]Writer{}}
}

// Writer returns what a rank of a generation has written so far.
func (w *Writes) Writer(uid string, generation int64, rank int) Writer {
	w.catchUp()
	return w.writers[generationRank{jobRank{uid, rank}, generation}]
}

// Jobs returns the uids of the jobs that have written, sorted.
func (w *Writes) Jobs() (uids []string) {
	w.catchUp()
	for at := range w.latest {
		uids = append(uids, at.uid)
	}
	slices.Sort(uids)
	return slices.Compact(uids)
}

// Check returns every broken promise so far.
func (w *Writes) Check() []Violation {
	w.catchUp()
	return slices.Clone(w.violations)
}

func (w *Writes) catchUp() {
	for {
		text, err := w.file.ReadString('\n')
		if w.partial += text; err != nil {
			if !errors.Is(err, io.EOF) {
				w.broken("the writes cannot be read: %v", err)
			}
			return
		}
		w.record(w.partial)
		w.partial = ""
	}
}

func (w *Writes) record(line string) {
	var at generationRank
	var pid string
	if _, err := fmt.Sscan(line, &at.uid, &at.rank, &at.generation, &pid); err != nil {
		w.broken("a worker wrote %q: %v", line, err)
		return
	}
	writer, latest := w.writers[at], w.latest[at.jobRank]
	if at.generation < latest {
		w.broken("rank %d of job %s wrote in generation %d after generation %d had", at.rank, at.uid, at.generation, latest)
	}
	if writer.PID != "" && writer.PID != pid {
		w.broken("rank %d of job %s has had two processes in generation %d", at.rank, at.uid, at.generation)
	}
	w.writers[at], w.latest[at.jobRank] = Writer{PID: pid, Writes: writer.Writes + 1}, max(latest, at.generation)
}

func (w *Writes) broken(format string, args ...any) {
	if v := (Violation{10, fmt.Sprintf(format, args...)}); !slices.Contains(w.violations, v) {
		w.violations = append(w.violations, v)
	}
}
