package launcher

import (
	"context"
	"encoding/json"
	"sync/atomic"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/launcher/supervise"
)

// ShowWorkers lets people elsewhere see the output and the process ids of the
// workers that Start gives. Their output must be written to the result.
func (cfg *Config) ShowWorkers() *supervise.Recent {
	type started struct {
		assignments []api.Assignment
		workers     Workers
	}
	var latest atomic.Pointer[started]
	start := cfg.Start
	cfg.Start = func(assignments []api.Assignment) (Workers, error) {
		workers, err := start(assignments)
		if err == nil {
			latest.Store(&started{assignments, workers})
		}
		return workers, err
	}
	cfg.Answerers[api.TopicPIDs] = answering(func(generation int64) map[int]int {
		byRank := map[int]int{}
		if s := latest.Load(); s != nil && s.assignments[0].Generation == generation {
			for local, pid := range s.workers.PIDs() {
				byRank[s.assignments[local].Rank] = pid
			}
		}
		return byRank
	})
	cfg.recent = new(supervise.Recent)
	cfg.Answerers[api.TopicLogs] = answering(cfg.recent.Read)
	return cfg.recent
}

func answering[Args, Body any](answer func(Args) Body) Answerer {
	return func(_ context.Context, text json.RawMessage) (any, error) {
		var args Args
		if err := json.Unmarshal(text, &args); err != nil {
			return nil, err
		}
		return answer(args), nil
	}
}

// withLog adds the worker's last output to an exit that may be blamed. The
// others go without, since every report carries all of a generation's exits.
func (s *supervisor) withLog(exit api.Exit) api.Exit {
	if earliest := s.current.failure(); exit.Status != 0 && (earliest == nil || exit.Precedes(*earliest)) {
		exit.Log = s.recent.Last(exit.Generation, exit.Rank)
	}
	return exit
}
