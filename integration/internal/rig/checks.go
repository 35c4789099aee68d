//go:build linux

package rig

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Checks is a test and its assertions. Cluster and Job have them.
type Checks struct{ T *testing.T }

// Must ends the test if there is an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Must ends the test if there is an error.
func (c Checks) Must(err error) {
	c.T.Helper()
	Must(c.T, err)
}

// Equal checks that two values are the same, and shows how they differ if not.
func (c Checks) Equal(what string, got, want any) {
	c.T.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		c.T.Errorf("%s (-want +got):\n%.3000s", what, diff)
	}
}

// Contains checks that text has all the fragments.
func (c Checks) Contains(text string, fragments ...string) {
	c.T.Helper()
	for _, fragment := range fragments {
		if !strings.Contains(text, fragment) {
			c.T.Errorf("no %q in:\n%.3000s", fragment, text)
		}
	}
}

// Sets checks that env has each of the space-separated NAME=VALUE entries.
func (c Checks) Sets(env map[string]string, entries string) {
	c.T.Helper()
	for entry := range strings.FieldsSeq(entries) {
		name, want, _ := strings.Cut(entry, "=")
		if got, ok := env[name]; !ok || got != want {
			c.T.Errorf("%s is %q (set: %t), want %q", name, got, ok, want)
		}
	}
}

// Refused waits for a program to end with a status, having given all the fragments as its reason.
func (c Checks) Refused(p *Process, status int, fragments ...string) {
	c.T.Helper()
	c.Equal("the exit status", p.Wait(), status)
	c.Contains(p.Stderr(), fragments...)
}

// Environ waits for a program that ends in `env -0`, and returns what that printed.
func (c Checks) Environ(p *Process) Environ {
	c.T.Helper()
	return ParseEnviron(p.Succeed())
}

// SocketPath is short enough for a Unix socket, which t.TempDir's paths may not be.
func (c Checks) SocketPath() string {
	c.T.Helper()
	dir, err := os.MkdirTemp("", "socket")
	c.Must(err)
	c.T.Cleanup(func() { _ = os.RemoveAll(dir) })
	return filepath.Join(dir, "agent")
}

// Environ is a process's variables.
type Environ = map[string]string

// ParseEnviron reads what `env -0` prints.
func ParseEnviron(text string) Environ {
	env := Environ{}
	for entry := range strings.SplitSeq(text, "\x00") {
		if name, value, ok := strings.Cut(entry, "="); ok {
			env[name] = value
		}
	}
	return env
}
