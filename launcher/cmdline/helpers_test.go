//go:build unix

package cmdline

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

// resolve reads a line as a shell would: variables first, and then the arguments.
func resolve(line string) (*Launch, error) {
	words, env := strings.Fields(line), map[string]string{}
	for len(words) > 0 && !strings.HasPrefix(words[0], "-") && strings.Contains(words[0], "=") {
		name, value, _ := strings.Cut(words[0], "=")
		env[name], words = value, words[1:]
	}
	var f Flags
	set := pflag.NewFlagSet("run", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	coordinator := set.String("coordinator", env["COORD_COORDINATOR"], "")
	f.Add(set)
	if err := set.Parse(words); err != nil {
		return nil, err
	}
	typed := map[string]bool{}
	set.Visit(func(flag *pflag.Flag) { typed[flag.Name] = true })
	return f.Resolve(Input{Args: set.Args(), Coordinator: *coordinator, Typed: typed, Getenv: func(name string) string { return env[name] }})
}

// workplace makes a folder with scripts and programs the working directory and the PATH.
func workplace(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("PATH", filepath.Join(dir, "bin"))
	if err := errors.Join(os.Mkdir("bin", 0o700), os.Mkdir("env", 0o700)); err != nil {
		t.Fatal(err)
	}
	for name, mode := range map[string]os.FileMode{"t.py": 0o700, "bare": 0o600, "run.sh": 0o700, "bin/python3": 0o700, "bin/pypy": 0o700, "bin/env": 0o700} {
		if err := os.WriteFile(name, []byte("#!/bin/sh\n"), mode); err != nil {
			t.Fatal(err)
		}
	}
	for name, text := range map[string]string{
		"job.yaml":     "name: llama\nnodes: 4\nprocs_per_node: 8\nmax_restarts: 3\nparallel: {tp: 2}\n",
		"unsized.yaml": "name: llama\n",
		"tool":         "#!/usr/bin/env python3\n",
		"plain":        "print(1)\n",
		"binary":       "\x7fELF\x00",
		"pypy":         "print(1)\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
}

// check compares, for each line, what show makes of its Launch.
func check(t *testing.T, show func(*Launch) string, want map[string]string) {
	t.Helper()
	workplace(t)
	for line, want := range want {
		if l, err := resolve(line); err != nil {
			t.Errorf("%s: %v", line, err)
		} else if got := show(l); got != want {
			t.Errorf("%s:\n got %s\nwant %s", line, got, want)
		}
	}
}

func optional[T any](label string, value *T) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(" ", label, "=", *value)
}
