//go:build unix

package cmdline

import (
	"os"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/probe/device"
)

func TestIntelGPUsAreCountedByPyTorchAndLeftAlone(t *testing.T) {
	workplace(t)
	count := func(python string) (*Launch, error) {
		if err := os.WriteFile("bin/python3", []byte("#!/bin/sh\n"+python), 0o700); err != nil {
			t.Fatal(err)
		}
		return resolve("--nproc-per-node xpu t.py")
	}
	l, err := count("echo a driver warns; echo 12")
	if err != nil {
		t.Fatal(err)
	}
	if chosen, err := l.ChooseDevices("auto"); err != nil || chosen.Kind != device.CPU || l.Procs.Count != 12 {
		t.Errorf("got %d workers on %v, %v; want 12 that claim no device", l.Procs.Count, chosen, err)
	}
	for _, python := range []string{"echo 0", "exit 1"} {
		if _, err := count(python); err == nil || !strings.Contains(err.Error(), "give a number") {
			t.Errorf("with a Python that does %q, got %v", python, err)
		}
	}
}
