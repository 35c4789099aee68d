package standby

import (
	"bufio"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/internal/workerenv"
	"github.com/rankcoord/rankcoord/launcher/proctree"
)

// A standby starts before the next generation is planned, so it cannot know the variables in PerGeneration.
// On a spare it does not know which ranks it will get either, and so cannot know those in PerSeat.
var (
	PerGeneration = strings.Fields(`MASTER_PORT COORD_GENERATION TORCHELASTIC_RESTART_COUNT TORCHELASTIC_ERROR_FILE
		JAX_COORDINATOR_ADDRESS PADDLE_MASTER RANK_TABLE_FILE`)
	PerSeat = strings.Fields(`RANK RANK_ID NODE_RANK GROUP_RANK ROLE_RANK CROSS_RANK
		JAX_PROCESS_ID PADDLE_TRAINER_ID PADDLE_GLOBAL_RANK`)
)

// difference lists what turns one command's environment into another's: NAME=VALUE, or a
// NAME to unset. It fails if a process that was started as the one cannot pass for the other.
//
// Only who the worker is may differ. The hook sees which of that a library has read in
// Python. Machine code reads unobserved, and settings such as OMP_NUM_THREADS when it is loaded.
func difference(was, is proctree.Command) (changes []string, err error) {
	if !slices.Equal(was.CPUs, is.CPUs) {
		return nil, errors.New("the CPU binding has changed")
	}
	before, after := variables(was.Env), variables(is.Env)
	names := maps.Clone(before)
	maps.Copy(names, after)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		switch {
		case before[name] == after[name]:
		case !workerenv.Reserved(name) && !slices.Contains(PerGeneration, name) && !strings.HasPrefix(name, "COORD_HOOK_"):
			return nil, fmt.Errorf("%s has changed, which a library may read when it is loaded", name)
		case after[name] == "":
			changes = append(changes, name)
		default:
			changes = append(changes, after[name])
		}
	}
	return changes, nil
}

// variables maps each name to its whole entry.
func variables(env []string) map[string]string {
	entries := make(map[string]string, len(env))
	for _, entry := range env {
		name, _, _ := strings.Cut(entry, "=")
		entries[name] = entry
	}
	return entries
}

var (
	interpreter = regexp.MustCompile(`^python[\d.]*$`)
	shebang     = regexp.MustCompile(`^#! *(\S*/|\S*/env +)python[\d.]*\s*$`)
)

// Fits reports whether a program can have a standby: it must be Python itself, or a script
// for it. Anything else would begin to run at once, with no hook to hold it.
func Fits(path string) bool {
	if interpreter.MatchString(filepath.Base(path)) {
		return true
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	line, _ := bufio.NewReader(file).ReadSlice('\n')
	return shebang.Match(line)
}
