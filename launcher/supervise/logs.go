package supervise

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/api"
)

// Streams is a set of a worker's output streams, numbered as torchrun does.
type Streams int

// The streams.
const (
	Stdout Streams = 1 << iota
	Stderr
)

func (s Streams) name() string {
	if s == Stdout {
		return "stdout"
	}
	return "stderr"
}

// Selection chooses streams, for every worker or by local rank.
type Selection struct {
	All    Streams
	ByRank map[int]Streams
}

func (s Selection) has(localRank int, stream Streams) bool {
	return (s.All|s.ByRank[localRank])&stream != 0
}

func (s Selection) empty() bool { return s.All == 0 && len(s.ByRank) == 0 }

// Logs says where the workers' output goes. The zero Logs shows all of it as it is.
type Logs struct {
	// Dir is where this run's folder is made; os.DevNull means nowhere.
	Dir string
	// Redirects go to files. Tee goes to files and, behind Prefix, to the console.
	Redirects, Tee Selection
	// Prefix may hold ${role_name}, ${rank} and ${local_rank}.
	Prefix string
	// Role, if empty, is the assignment's.
	Role string
	// Shown, unless empty, lists the only local ranks that reach the console.
	Shown []int
	// Duplicate lists texts. A line of Tee that holds one is copied to a shared file.
	Duplicate map[Streams][]string
	// Recent, if set, keeps the end of each worker's output, wherever that goes.
	Recent *Recent

	folder string
}

// Create makes this run's folder, whose name starts with job, and returns its
// path. It returns "" when no files were asked for, and when Dir names no place
// for them and there is no room in any temporary folder.
func (l *Logs) Create(job string) (string, error) {
	switch {
	case !l.wanted():
	case l.Dir == "":
		l.folder = tempFolder(job + "_")
	default:
		// Workers may change their directory before they write their error file.
		parent, err := filepath.Abs(l.Dir)
		if err == nil {
			err = os.MkdirAll(parent, 0o777)
		}
		if err == nil {
			l.folder, err = os.MkdirTemp(parent, job+"_")
		}
		if err != nil {
			return "", fmt.Errorf("make a folder for the workers' logs: %w; name another with --log-dir", err)
		}
	}
	return l.folder, nil
}

func (l *Logs) wanted() bool {
	return l.Dir != os.DevNull && (l.Dir != "" || !l.Redirects.empty() || !l.Tee.empty())
}

// Tidy removes this run's folder if no worker ever ran.
func (l *Logs) Tidy() {
	if l.folder != "" {
		_ = os.Remove(l.folder) // fails when it is not empty
	}
}

func (l *Logs) prefix(a api.Assignment) string {
	role := cmp.Or(l.Role, a.Env["ROLE_NAME"])
	if l.Prefix == "" {
		return fmt.Sprintf("[%s%d]:", role, a.LocalRank)
	}
	var pairs []string
	for name, value := range map[string]any{"role_name": role, "rank": a.Rank, "local_rank": a.LocalRank} {
		pairs = append(pairs, "${"+name+"}", fmt.Sprint(value), "$"+name, fmt.Sprint(value))
	}
	return strings.NewReplacer(pairs...).Replace(l.Prefix)
}

func (l *Logs) shows(localRank int) bool {
	return len(l.Shown) == 0 || slices.Contains(l.Shown, localRank)
}
