//go:build linux

package work

import (
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

func TestLogsOfWorkOutliveTheirGeneration(t *testing.T) {
	s := newSite(t, "a")
	worker := s.work("a")
	_, err := s.Client().Submit(t.Context(), api.JobSpec{Name: "llama", Nodes: 1})
	rig.Must(t, err)
	s.job.Workers(1)
	s.job.Exit(1, 1, 3)
	s.job.Workers(2)
	s.Equal("the output", s.Ctl("logs", "--generation", "1", "--rank", "1").Succeed(), "last words of 1-1\n")
	s.job.Succeed(worker)
}
