package coordinator

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/httpserve"
	"github.com/rankcoord/rankcoord/internal/model"
)

// One request for logs gets at most this much text, which its ranks share.
const (
	mostLogRanks = 256
	mostLogBytes = 2 << 20
)

func (s *Server) getLogs(w http.ResponseWriter, r *http.Request) error {
	q := httpserve.ParseQuery(r, "uid", "rank", "generation", "after")
	rank, oneRank := q.Int("rank")
	generation, _ := q.Int("generation")
	after, err := parseOffsets(q.String("after"))
	if err != nil {
		return err
	}
	v, err := s.requestedView(r, q)
	if err != nil {
		return err
	}
	latest, world := v.outline.Generation, v.outline.WorldSize
	logs := api.Logs{Generation: cmp.Or(int64(generation), latest), Ranks: []api.RankLog{}}
	if logs.Generation > latest {
		return api.Errorf(api.CodeNotFound, "job %s is in generation %d, and has had no generation %d", v.job.Spec.Name, latest, generation)
	}
	args := api.LogQuestion{Generation: logs.Generation, First: rank, Last: rank, After: after, Bytes: mostLogBytes}
	if !oneRank {
		args.Last, args.Bytes, logs.MoreRanks = mostLogRanks-1, mostLogBytes/min(world, mostLogRanks), max(world-mostLogRanks, 0)
	}
	// An earlier generation's rank may have been on any of the nodes.
	var holderOf *int
	if oneRank && logs.Generation == latest {
		holderOf = &rank
	}
	job, nodes, err := v.askable(holderOf)
	if err != nil {
		return err
	}
	if logs.MoreRanks > 0 && logs.Generation == latest {
		nodes = nodes[:v.plan.Holder(args.Last)+1]
	}

	room := 2 * mostLogBytes // for an earlier generation that was larger, and for bytes that are not UTF-8
	logs.Missing, err = ask(r.Context(), s, question{job: job, nodes: nodes, topic: api.TopicLogs, args: args}, func(node string, answer []api.RankLog) {
		for _, log := range answer {
			if room -= len(log.Text); room >= 0 {
				log.Node = node
				logs.Ranks = append(logs.Ranks, log)
			}
		}
	})
	if err != nil {
		return err
	}
	slices.SortFunc(logs.Ranks, func(a, b api.RankLog) int { return a.Rank - b.Rank })
	return httpserve.WriteJSON(w, http.StatusOK, logs)
}

// withLog adds the worker's last output to an exit that the leader reports for it. Its node may be frozen, and so is not long waited for.
func (s *Server) withLog(ctx context.Context, ref api.JobRef, exit api.Exit) api.Exit {
	args := api.LogQuestion{Generation: exit.Generation, First: exit.Rank, Last: exit.Rank, Bytes: api.MaxLogBytes}
	q := question{topic: api.TopicLogs, args: args, within: 300 * time.Millisecond}
	s.mirror.Read(func(state *model.State) {
		if v, err := s.view(state, ref); err == nil {
			q.job, q.nodes, _ = v.askable(&exit.Rank)
		}
	})
	if len(q.nodes) > 0 {
		_, _ = ask(ctx, s, q, func(_ string, logs []api.RankLog) { // the failure counts without it
			for _, log := range logs {
				exit.Log = log.Text
			}
		})
	}
	return exit
}

// parseOffsets reads "0:1200,1:64".
func parseOffsets(text string) (map[int]int64, error) {
	offsets := map[int]int64{}
	for pair := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		left, right, _ := strings.Cut(pair, ":")
		rank, rankErr := strconv.Atoi(left)
		end, endErr := strconv.ParseInt(right, 10, 64)
		if rankErr != nil || endErr != nil || rank < 0 || end < 0 || len(offsets) == mostLogRanks {
			return nil, api.Errorf(api.CodeInvalid, "after must list at most %d pairs RANK:END, as in 0:1200,1:64, and cannot have %.64q", mostLogRanks, pair)
		}
		offsets[rank] = end
	}
	return offsets, nil
}

func (s *Server) getPIDs(w http.ResponseWriter, r *http.Request) error {
	v, err := s.requestedView(r, httpserve.ParseQuery(r, "uid"))
	if err != nil {
		return err
	}
	job, nodes, err := v.askable(nil)
	if err != nil {
		return err
	}
	all := api.PIDs{Generation: v.outline.Generation, PIDs: make([]int, v.outline.WorldSize)}
	// A job's workers need have no supervisor, and listing its ranks should not take long for that.
	within := min(1500*time.Millisecond+time.Duration(len(nodes))*time.Millisecond, defaultWithin)
	all.Missing, err = ask(r.Context(), s, question{job: job, nodes: nodes, topic: api.TopicPIDs, args: all.Generation, within: within}, func(_ string, byRank map[int]int) {
		for rank, pid := range byRank {
			if rank >= 0 && rank < len(all.PIDs) {
				all.PIDs[rank] = pid
			}
		}
	})
	if err != nil {
		return err
	}
	return httpserve.WriteJSON(w, http.StatusOK, all)
}
