package cmdline

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// cut drops a -- that directly follows the script, as argparse does with the first of a line.
func (f *WorkerFlags) cut(args []string) []string {
	if f.set.ArgsLenAtDash() < 0 && len(args) > 1 && args[1] == "--" && f.likeTorchrun(args[0]) {
		return slices.Delete(slices.Clone(args), 1, 2)
	}
	return args
}

// likeTorchrun reports whether torchrun could run name with these flags.
// Otherwise it is a command, whose arguments owe nothing to torchrun's rules.
func (f *WorkerFlags) likeTorchrun(name string) bool {
	return f.module || f.runPath || f.noPython || isScript(name)
}

// resolveCommand sets the workers' program and its arguments.
func (f *WorkerFlags) resolveCommand(w *Workers, args []string, getenv func(string) string) (err error) {
	switch {
	case len(args) == 0:
		return errors.New("nothing to run: name a script or a command after the flags")
	case f.module && f.noPython && !f.runPath:
		return errors.New("--module needs Python, which --no-python leaves out; give one of them")
	}
	args, w.template = f.cut(args), f.likeTorchrun(args[0])
	if !w.template || f.noPython && !f.runPath {
		w.Args = args
		if w.Path, err = findCommand(args[0]); err != nil {
			return fmt.Errorf("cannot run %q: %w; check the name and PATH", args[0], errors.Unwrap(err))
		}
		return nil
	}

	python := []string{interpreter(getenv), "-u"}
	if f.module && !f.runPath {
		python = append(python, "-m")
	} else if _, err := os.Stat(args[0]); err != nil && !goesToPython(args[0]) {
		return fmt.Errorf("cannot run the script %q: %w", args[0], errors.Unwrap(err))
	}
	w.Args, w.python = slices.Concat(python, args), true
	if w.Path, err = exec.LookPath(python[0]); err != nil {
		return fmt.Errorf("cannot run %q: %w; put python3 on PATH, or name an interpreter in PYTHON_EXEC", python[0], errors.Unwrap(err))
	}
	return nil
}

// findCommand looks on PATH, and then in the current folder, where a Python script would be found.
func findCommand(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil && filepath.IsLocal(name) {
		if here, err := exec.LookPath("./" + name); err == nil {
			return here, nil
		}
	}
	return path, err
}

// ArgsOf returns one worker's arguments. Where torchrun could run the line they
// follow Python's string.Template: $$ is a dollar sign, and $local_rank needs no
// braces. A command's own, such as a shell's $$, are safe from that.
func (w *Workers) ArgsOf(localRank int) []string {
	macro := regexp.MustCompile(`\$\{local_rank\}`)
	if w.template {
		macro = regexp.MustCompile(`\$(\$|local_rank\b|\{local_rank\})`)
	}
	args := slices.Clone(w.Args)
	for i := 1; i < len(args); i++ {
		args[i] = macro.ReplaceAllStringFunc(args[i], func(found string) string {
			if found == "$$" {
				return "$"
			}
			return strconv.Itoa(localRank)
		})
	}
	return args
}

// goesToPython reports whether Python can make sense of a name that is no file:
// an option of its own, as in `-- -X dev train.py`, or a name that differs by worker.
func goesToPython(name string) bool {
	return strings.HasPrefix(name, "-") || matches(`\$\{?local_rank`, name)
}

// isScript reports whether name is Python's to run. torchrun gives it everything,
// so only what Python could not run is taken for a command.
func isScript(name string) bool {
	if slices.Contains([]string{".py", ".pyc", ".pyz"}, strings.ToLower(filepath.Ext(name))) || strings.HasPrefix(name, "-") {
		return true
	}
	info, err := os.Stat(name)
	if err != nil {
		return false
	}
	switch _, err := findCommand(name); {
	case err != nil:
		return true
	case info.IsDir(): // such as ./env, beside the command of that name
		return exists(filepath.Join(name, "__main__.py"))
	default:
		return info.Mode().IsRegular() && holdsPython(name)
	}
}

// holdsPython tells Python's source, or its zip archives, from binaries and other interpreters' scripts.
func holdsPython(name string) bool {
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 512)) // what was read is enough
	if first, rest, _ := bytes.Cut(head, []byte("\n")); bytes.HasPrefix(first, []byte("#!")) {
		// Where an interpreter's path is too long for that line, pip goes through the shell.
		return matches(`(?i)\b(python|pypy)[^/]*$`, string(first)) || bytes.HasPrefix(rest, []byte(`'''exec'`))
	}
	return bytes.HasPrefix(head, []byte("PK")) || !bytes.Contains(head, []byte{0})
}
