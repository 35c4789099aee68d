package coordinator

import (
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

func TestAJobFromSubmissionToDeletion(t *testing.T) {
	f := newFixture(t)
	f.expect("GET /v1/jobs/j", 404, "no job")
	f.expect(`PUT /v1/jobs/j {"name": "k", "nodes": 1}`, 400, "the path says j")
	node := f.register("a", nil)
	job := f.form()
	f.expect(`PUT /v1/jobs/j {"nodes": 1, "procs_per_node": 2}`, 200, job.UID)
	f.expect(`PUT /v1/jobs/j {"nodes": 2, "procs_per_node": 2}`, 409, "delete it first")

	f.expect("GET /v1/jobs", 200, job.UID)
	f.expect("GET /v1/jobs/j", 200, `"unfetched":"0-1"`)
	f.expect("GET /v1/jobs/j/plan", 200, `"name":"a"`)
	f.expect("GET /v1/jobs/j/ranks", 200, `"rank":1,`)
	f.expect("GET /v1/events?job=j", 200, `"type":"generation"`)
	f.expect("GET /v1/jobs/j/assignment?rank=1", 200, `"node":"a"`)
	f.expect("GET /v1/jobs/j/assignment?local_rank=1", 400, "add node=NAME")
	f.expect("GET /v1/jobs/j/assignment?local_rank=1&node=b", 503, "b has no ranks")

	node.report.Status.Unprotected = []string{job.UID}
	f.must(node.Publish(t.Context(), node.report))
	f.expect("GET /v1/jobs/j", 200, `"unprotected":"a"`)

	f.expect("DELETE /v1/jobs/j", 200, "{}")
	f.expect("GET /v1/jobs/j?uid="+job.UID, 410, "deleted")
}

func TestAGenerationNeedsItsUIDOnceTheNameIsUsedAgain(t *testing.T) {
	f := newFixture(t)
	f.register("a", nil)
	first := f.form()
	f.expect("POST /v1/jobs/j/exit?generation=2&rank=0&status=0", 409, "no generation 2")
	f.expect("POST /v1/jobs/j/exit?generation=1&rank=2&status=0", 400, "no rank 2")
	f.expect("POST /v1/jobs/j/exit?generation=1&rank=0&status=0", 200, "{}")
	f.expect("POST /v1/jobs/j/exit?generation=1&rank=1&status=0", 200, "{}")
	f.awaitJob(in(api.Succeeded))

	f.expect("DELETE /v1/jobs/j", 200, "{}")
	second := f.form()
	for _, request := range []string{"POST /v1/jobs/j/exit?generation=1&rank=0&status=1", "POST /v1/jobs/j/restart?generation=1"} {
		f.expect(request, 409, "add uid=")
		f.expect(request+"&uid="+first.UID, 410, "another job")
	}
	f.expect("GET /v1/jobs/j/assignment?rank=0", 200, second.UID)
	f.expect("POST /v1/jobs/j/exit?generation=1&rank=1&status=3&uid="+second.UID, 200, "{}")
	f.expect("GET /v1/jobs/j/assignment?rank=0", 503, "generation 1 of job j has ended")
	f.awaitJob(func(job api.Job) bool {
		return job.Failure != nil && job.Failure.Status == 3 && job.Failure.Node == "a"
	})
}

func TestLaunchersJoinOneJobUntilItIsOver(t *testing.T) {
	f := newFixture(t)
	const join = `POST /v1/jobs/j/join {"nodes": 1}`
	f.expect(join, 201, `"launched":true`)
	job := f.awaitJob(in(api.Waiting))
	f.expect(join, 200, job.UID)
	f.expect(`POST /v1/jobs/j/join {"nodes": 2}`, 409, "disagree with this one")
	f.expect(`PUT /v1/jobs/j {"nodes": 1}`, 409, "belongs to a job of `coordctl run`")
	f.expect(`PUT /v1/jobs/k {"nodes": 1}`, 201, "")
	f.expect(`POST /v1/jobs/k/join {"nodes": 1}`, 409, "belongs to a submitted job")

	f.register("a", &model.Launcher{Job: "j", UID: job.UID, Process: "p", Procs: 1})
	f.awaitJob(in(api.Running))
	f.expect("POST /v1/jobs/j/exit?generation=1&rank=0&status=0", 200, "{}")
	f.awaitJob(in(api.Succeeded))
	f.expect(join, 201, `"generation":0`)
}

func TestAShareSaysWhetherItsJobIsTheFirstOfItsName(t *testing.T) {
	f := newFixture(t)
	f.register("a", nil)
	for _, want := range []bool{true, false} {
		job := f.form()
		var share *model.Share
		f.until(t.Context(), f.mirror.Changed, func(state *model.State) bool {
			share = state.Nodes["a"].Shares[job.UID]
			return share != nil
		})
		if share.First != want {
			t.Errorf("First is %t, want %t", share.First, want)
		}
		f.expect("DELETE /v1/jobs/j", 200, "{}")
	}
}
