//go:build linux && cgo

package main

import (
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/probe/standin"
)

// The agent probes from this process, so the whole of it is put on the stand-in machine.
func TestScriptsWithNVML(t *testing.T) {
	variables := standin.NVML(t).Machine(t, "gpus 4").Env()
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	t.Setenv("CUDA_VISIBLE_DEVICES", "0,1,2,3")
	runScripts(t, "testdata/nvml", variables...)
}
