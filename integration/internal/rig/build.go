//go:build linux

// Package rig runs rankcoord's binaries for tests, on loopback and apart from
// the user's own settings, secret and state.
package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/gofrs/flock"
)

const (
	binVariable = "COORD_TEST_BIN"
	// lockedVariable tells a test that runs itself again, as in a netlab, that its parent holds the lock.
	lockedVariable = "COORD_TEST_LOCKED"
)

// Main builds the binaries, with the race detector if the tests have it, and
// runs the tests. COORD_TEST_BIN names a folder of binaries to use instead.
func Main(m *testing.M) { runLocked(m, (*flock.Flock).RLock) }

// MainAlone is Main for a folder whose tests have short timeouts, or measure
// time. No other folder of this checkout runs beside it.
func MainAlone(m *testing.M) { runLocked(m, (*flock.Flock).Lock) }

func runLocked(m *testing.M, lock func(*flock.Flock) error) {
	if os.Getenv(binVariable) == "" {
		orPanic(os.Setenv(binVariable, build()))
	}
	if os.Getenv(lockedVariable) == "" {
		running := lockFile("running")
		orPanic(lock(running))
		defer running.Close()
		orPanic(os.Setenv(lockedVariable, "1"))
	}
	m.Run()
}

// build returns the folder of the binaries. Every folder of tests builds into
// the same one, in turn, so the first links them and the rest find them up to date.
func build() string {
	name := "bin"
	if Race() {
		name = "bin-race"
	}
	building := lockFile(name)
	orPanic(building.Lock())
	defer building.Close()
	dir := Root(".cache", "rig", name)
	cmd := exec.Command("go", buildArgs(dir+"/", "./cmd/...")...)
	cmd.Dir = Root()
	if output, err := cmd.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building the binaries: %v\n%s", err, output))
	}
	return dir
}

// Build builds another program of the checkout as the binaries are built, and
// returns its path. args are more flags for `go build`, and then the package.
func Build(t testing.TB, args ...string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), filepath.Base(args[len(args)-1]))
	Tool(t, Root(), append([]string{"go"}, buildArgs(program, args...)...)...)
	return program
}

func buildArgs(output string, args ...string) []string {
	return append([]string{"build", fmt.Sprintf("-race=%t", Race()), "-ldflags=-w", "-o", output}, args...)
}

func lockFile(name string) *flock.Flock {
	orPanic(os.MkdirAll(Root(".cache", "rig"), 0o755))
	return flock.New(Root(".cache", "rig", name+".lock"))
}

// orPanic is Must for TestMain, which has no test to fail.
func orPanic(err error) {
	if err != nil {
		panic(err)
	}
}

// Race reports whether the tests were built with the race detector.
func Race() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Binary returns the path of coordd, coord-agent or coordctl.
func Binary(name string) string { return filepath.Join(os.Getenv(binVariable), name) }
