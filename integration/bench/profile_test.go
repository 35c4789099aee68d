//go:build linux && bench

package bench

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"

	"github.com/rankcoord/rankcoord/integration/bench/internal/crowd"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// observe keeps the crowd's earlier garbage out of a span, and profiles both
// sides of it if COORD_BENCH_PROFILE asks for that.
func (c *coordd) observe(span string) crowd.Observer {
	return func() (stop func()) {
		runtime.GC()
		if c.profiler == "" {
			return func() {}
		}
		var own bytes.Buffer
		c.askProfiler("/start")
		rig.Must(c.t, pprof.StartCPUProfile(&own))
		return func() {
			pprof.StopCPUProfile()
			c.saveProfile(span+"-coordd", c.askProfiler("/stop"))
			c.saveProfile(span+"-crowd", own.Bytes())
		}
	}
}

// profileHeap saves the coordinator's heap profile if COORD_BENCH_PROFILE asks for that.
func (c *coordd) profileHeap(name string) {
	if c.profiler != "" {
		c.saveProfile(name+"-heap", c.askProfiler("/heap"))
	}
}

func (c *coordd) askProfiler(path string) []byte {
	body, err := get(c.t, "", "http://"+c.profiler+path)
	rig.Must(c.t, err)
	return body
}

func (c *coordd) saveProfile(name string, profile []byte) {
	s := c.suite
	s.spans[name]++
	rig.Must(c.t, os.WriteFile(filepath.Join(s.profiles, fmt.Sprintf("%s-%d.pprof", name, s.spans[name])), profile, 0o644))
}
