package cmdline

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
)

// interpreter names the Python that runs a script. torchrun uses the one that
// it is installed for, whether that environment is activated or not.
func interpreter(getenv func(string) string) string {
	if chosen := getenv("PYTHON_EXEC"); chosen != "" {
		return chosen
	}
	// Either may be a link into the environment, or out of it.
	invoked, _ := exec.LookPath(os.Args[0])
	linked, _ := os.Executable()
	for _, program := range []string{invoked, linked} {
		if python := pythonBeside(program); python != "" {
			return python
		}
	}
	return "python3"
}

// pythonBeside returns the interpreter of the environment in which a program is
// installed, or "". One that merely shares /usr/bin with it does not count.
func pythonBeside(program string) string {
	bin, err := filepath.Abs(filepath.Dir(program))
	if program == "" || err != nil {
		return ""
	}
	prefix := filepath.Dir(bin)
	packages, _ := fs.Glob(os.DirFS(prefix), "lib*/python3*/*-packages/rankcoord")
	if len(packages) == 0 && !exists(filepath.Join(prefix, "pyvenv.cfg")) && !exists(filepath.Join(prefix, "conda-meta")) {
		return ""
	}
	for _, name := range []string{"python3", "python"} {
		if python, err := exec.LookPath(filepath.Join(bin, name)); err == nil {
			return python
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Explain adds the interpreter's name to a failure to import, whose likeliest cause is the wrong Python.
func (w *Workers) Explain(err error) error {
	switch {
	case err == nil || !matches(`ModuleNotFoundError|ImportError|No module named`, err.Error()):
		return err
	case w.python:
		return fmt.Errorf("%w\nthis node's Python is %s: install what is missing there, or name another in PYTHON_EXEC", err, w.Path)
	case isPython(w.Path):
		return fmt.Errorf("%w\nthis node's Python is %s: install what is missing there, or run another", err, w.Path)
	default:
		return err
	}
}
