package supervise

import (
	"io/fs"
	"path"
	"strings"
	"time"
)

// oomPeriod is how often the count of kills is sampled. A kill is held against
// a worker for one to two periods, since a large one takes long to die.
const oomPeriod = 20 * time.Second

// oomWatch tells whether Linux's out-of-memory killer has struck lately. The
// kernel names its victim only in a log that needs root, so this goes by counts.
type oomWatch struct {
	root fs.FS
	file string
	// older and newer are the last two samples.
	older, newer string
}

// newOOMWatch counts the kills in the nearest cgroup that has a count, or failing that on the whole machine.
func newOOMWatch(root fs.FS) *oomWatch {
	var files []string
	for _, c := range memoryCgroups(root) {
		name := "memory.events"
		if c.v1 {
			name = "memory.oom_control"
		}
		files = append(files, path.Join(c.dir, name))
	}
	w := &oomWatch{root: root}
	for _, w.file = range append(files, "proc/vmstat") {
		if w.newer = w.count(); w.newer != "" {
			break
		}
	}
	w.older = w.newer
	return w
}

// count returns the number of kills as it is written, or "" if there is none to read.
func (w *oomWatch) count() string {
	text, _ := fs.ReadFile(w.root, w.file)
	for line := range strings.Lines(string(text)) {
		if count, ok := strings.CutPrefix(line, "oom_kill "); ok {
			return count
		}
	}
	return ""
}

func (w *oomWatch) sample() { w.older, w.newer = w.newer, w.count() }

func (w *oomWatch) struck() bool {
	count := w.count()
	return count != "" && w.older != "" && count != w.older
}
