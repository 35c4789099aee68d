//go:build linux

// Package trial puts a cluster through faults, and checks the promises after each.
package trial

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/history"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// Trial puts a cluster through one fault after another, while observers
// record what every agent and coordinator tells the workers of its jobs.
type Trial struct {
	*rig.Cluster
	History history.History
	specs   []api.JobSpec
	sources []observedSource
	// Plans are the jobs' plans when the cluster was last calm.
	Plans map[string]api.Plan
}

type observedSource struct {
	history.Source
	stop func()
}

// New submits the jobs, and returns once they run.
func New(c *rig.Cluster, servers []*rig.Server, specs ...api.JobSpec) *Trial {
	c.T.Helper()
	tr := &Trial{Cluster: c, specs: specs, Plans: map[string]api.Plan{}}
	for _, server := range servers {
		tr.Observe(server)
	}
	tr.AwaitAgents()
	for _, spec := range specs {
		tr.SubmitSpec(spec)
	}
	tr.AwaitCalm()
	return tr
}

// Observe records a server's answers from now on. One with no name is taken for a coordinator.
func (tr *Trial) Observe(server *rig.Server) {
	source := history.Source{Name: server.Name, Client: server.Client}
	if server.Name == "" {
		source.Name, source.Coordinator = server.Addr, true
	}
	ctx, cancel := context.WithCancel(tr.T.Context())
	var observers sync.WaitGroup
	for _, spec := range tr.specs {
		observers.Go(func() { tr.History.Observe(ctx, source, spec.Name) })
	}
	stop := func() { cancel(); observers.Wait() }
	tr.T.Cleanup(stop)
	tr.sources = append(tr.sources, observedSource{source, stop})
}

// Forget stops observing a server that is gone for good.
func (tr *Trial) Forget(server *rig.Server) {
	at := slices.IndexFunc(tr.sources, func(s observedSource) bool { return s.Client == server.Client })
	tr.sources[at].stop()
	tr.sources = slices.Delete(tr.sources, at, at+1)
}

// Endure is Judge, and ends the test if a promise has been broken.
func (tr *Trial) Endure(name string, inject func(*history.Fault)) {
	tr.T.Helper()
	if broken := tr.Judge(name, inject); len(broken) > 0 {
		tr.T.Fatalf("after %s: %v", name, broken)
	}
}

// Judge lets inject cause a fault, say what that may cost, and mend it. It
// returns the broken promises once the cluster is calm again.
func (tr *Trial) Judge(name string, inject func(*history.Fault)) []history.Violation {
	tr.T.Helper()
	fault, began := history.Fault{Name: name}, time.Now()
	tr.T.Logf("%s at %s", name, began.Format(time.StampMilli))
	tr.History.Begin(began)
	inject(&fault)
	tr.AwaitRenewal(&fault)
	tr.AwaitCalm()
	reasons := map[string]string{}
	for _, job := range fault.Jobs {
		reasons[job] = tr.latestReason(job)
		tr.T.Logf("    %s: %s", job, reasons[job])
	}
	tr.History.End(fault, reasons)
	return tr.History.Check()
}

// Evict declares that a fault takes all of some nodes' ranks.
func (tr *Trial) Evict(f *history.Fault, nodes ...string) {
	f.Victims, f.Blamed = nodes, nodes
	for _, spec := range tr.specs {
		if slices.ContainsFunc(tr.Members(spec.Name), func(member string) bool { return slices.Contains(nodes, member) }) {
			f.Jobs = append(f.Jobs, spec.Name)
		}
	}
}

// Ref names a job as it was when the cluster was last calm. A name that has been used twice is not enough to change one.
func (tr *Trial) Ref(job string) api.JobRef { return api.JobRef{Name: job, UID: tr.Plans[job].UID} }

// Members returns the nodes of a job when the cluster was last calm.
func (tr *Trial) Members(job string) (names []string) {
	for _, node := range tr.Plans[job].Nodes {
		names = append(names, node.Name)
	}
	return names
}

// SubmitSpec submits a job, once the cluster takes it.
func (tr *Trial) SubmitSpec(spec api.JobSpec) {
	tr.T.Helper()
	tr.Retry("the submission of "+spec.Name, func(ctx context.Context) error {
		_, err := tr.Client().Submit(ctx, spec)
		return err
	})
}

// Drain drains a node, once the cluster takes the request.
func (tr *Trial) Drain(node string) {
	tr.T.Helper()
	tr.Retry("the drain of "+node, func(ctx context.Context) error { return tr.Client().Drain(ctx, node) })
}

// Undrain undoes Drain.
func (tr *Trial) Undrain(node string) {
	tr.T.Helper()
	tr.Retry("the undrain of "+node, func(ctx context.Context) error { return tr.Client().Undrain(ctx, node) })
}

// Restart is a fault: it ends a job's generation on request.
func (tr *Trial) Restart(f *history.Fault, job string) {
	tr.T.Helper()
	f.Jobs = append(f.Jobs, job)
	tr.Retry("the restart of "+job, func(ctx context.Context) error {
		return tr.Client().Restart(ctx, tr.Ref(job), tr.Plans[job].Generation)
	})
}

// AwaitRenewal returns once every job that a fault has hit has a new plan.
func (tr *Trial) AwaitRenewal(f *history.Fault) {
	tr.T.Helper()
	for _, name := range f.Jobs {
		was := tr.Plans[name]
		tr.AwaitJobThat(name, "to have a new generation", func(job api.Job) bool {
			return job.Generation > was.Generation || job.UID != was.UID
		})
	}
}

// AwaitAgents returns once every observed node is ready, with all its devices.
func (tr *Trial) AwaitAgents() {
	tr.T.Helper()
	for _, s := range tr.sources {
		if !s.Coordinator {
			tr.AwaitNode(s.Name, "to be ready", func(n api.Node) bool {
				return n.State == api.Ready && !slices.ContainsFunc(n.Devices, func(d api.NodeDevice) bool { return d.Reason != "" })
			})
		}
	}
}

// AwaitCalm returns once every observed node is ready, every job runs with no
// roll call open, and all who should know its plan have told it to an observer.
func (tr *Trial) AwaitCalm() {
	tr.T.Helper()
	tr.AwaitAgents()
	for _, spec := range tr.specs {
		tr.Retry("job "+spec.Name+" to be calm", func(ctx context.Context) error { return tr.calm(ctx, spec.Name) })
	}
}

func (tr *Trial) calm(ctx context.Context, name string) error {
	job, err := tr.Client().Job(ctx, api.JobRef{Name: name})
	if err != nil {
		return err
	}
	if job.State != api.Running || strings.Contains(job.Reason, ";") {
		return fmt.Errorf("it is %s in generation %d: %s", job.State, job.Generation, job.Reason)
	}
	if tr.Plans[name], err = tr.Client().Plan(ctx, api.JobRef{Name: name}); err != nil {
		return err
	}
	for _, s := range tr.sources {
		if (s.Coordinator || slices.Contains(tr.Members(name), s.Name)) && !tr.History.Told(s.Name, job.UID, job.Generation) {
			return fmt.Errorf("%s has not given generation %d; broken so far: %v", s.Name, job.Generation, tr.History.Check())
		}
	}
	return nil
}

// AwaitAnswer returns once an agent answers from the plan that it holds.
func (tr *Trial) AwaitAnswer(agent *rig.Server, job string) {
	tr.T.Helper()
	tr.Retry(agent.Name+" to answer", func(ctx context.Context) error {
		a := history.Answer{Source: agent.Name, Job: job, Asked: time.Now()}
		a.Assignment, a.Err = agent.Client.Assignment(ctx, api.Worker{Job: api.JobRef{Name: job}}, 0)
		a.Got = time.Now()
		tr.History.Record(a)
		return a.Err
	})
}

func (tr *Trial) latestReason(job string) (reason string) {
	tr.T.Helper()
	tr.Retry("the events of "+job, func(ctx context.Context) error {
		events, err := tr.Client().Events(ctx, job, 0, 0)
		for _, event := range events {
			if event.Type == api.EventGeneration {
				reason = event.Message
			}
		}
		return err
	})
	return reason
}

// StartAgents starts node1 and so on, with two made-up GPUs each.
func StartAgents(c *rig.Cluster, count int, flags ...string) []*rig.Server {
	agents := make([]*rig.Server, count)
	for i := range agents {
		agents[i] = c.StartAgent(fmt.Sprint("node", i+1), append([]string{"--simulate", "gpu=2"}, flags...)...)
	}
	return agents
}

// AllBut returns a copy of all without these.
func AllBut[T comparable](all []T, these ...T) []T {
	return slices.DeleteFunc(slices.Clone(all), func(one T) bool { return slices.Contains(these, one) })
}
