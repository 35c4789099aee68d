package cmdline

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// command returns the workers' program and its arguments.
func (f *WorkerFlags) command(args []string, getenv func(string) string) (path string, _ []string, err error) {
	switch {
	case len(args) == 0:
		return "", nil, errors.New("nothing to run: name a script or a command after the flags")
	case f.module && f.noPython:
		return "", nil, errors.New("--module needs Python, which --no-python leaves out; give one of them")
	case !f.module && !f.runPath && (f.noPython || !isScript(args[0])):
		if path, err = exec.LookPath(args[0]); err != nil {
			return "", nil, fmt.Errorf("cannot run %q: %w; check the name and PATH", args[0], errors.Unwrap(err))
		}
		return path, args, nil
	}

	python := []string{cmp.Or(getenv("PYTHON_EXEC"), "python3"), "-u"}
	if f.module && !f.runPath {
		python = append(python, "-m")
	} else if _, err := os.Stat(args[0]); err != nil {
		return "", nil, fmt.Errorf("cannot run the script %q: %w", args[0], errors.Unwrap(err))
	}
	if path, err = exec.LookPath(python[0]); err != nil {
		return "", nil, fmt.Errorf("cannot run %q: %w; put python3 on PATH, or name an interpreter in PYTHON_EXEC", python[0], errors.Unwrap(err))
	}
	return path, slices.Concat(python, args), nil
}

// isScript reports whether name is Python's to run: it looks like Python, or
// is a file or folder that cannot be run as a command.
func isScript(name string) bool {
	if slices.Contains([]string{".py", ".pyc", ".pyz"}, strings.ToLower(filepath.Ext(name))) {
		return true
	}
	if _, err := exec.LookPath(name); err == nil {
		return false
	}
	_, err := os.Stat(name)
	return err == nil
}
