//go:build linux

package rig

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// AwaitStandbys returns once a launcher of the job has standbys. It lifts
// their idle priority, at which the other tests would leave them no CPU.
func (j *Job) AwaitStandbys(launcher *Process) {
	j.T.Helper()
	Eventually(j.T, "standbys", func() error {
		processes, _ := filepath.Glob("/proc/[0-9]*")
		for _, dir := range processes {
			if score, _ := os.ReadFile(dir + "/oom_score_adj"); string(score) != "1000\n" {
				continue
			}
			if env, _ := os.ReadFile(dir + "/environ"); bytes.Contains(env, []byte("DIR="+j.Dir+"\x00")) {
				pid, _ := strconv.Atoi(filepath.Base(dir))
				_ = unix.SchedSetAttr(pid, &unix.SchedAttr{}, 0)
				_ = os.WriteFile(dir+"/autogroup", []byte("0"), 0)
			}
		}
		if log := launcher.Stderr(); !strings.Contains(log, "standbys are ready") {
			return fmt.Errorf("it has written %q", tail(log))
		}
		return nil
	})
}
