package launcher

import (
	"context"
	"crypto/rand"
	"log/slog"
	"maps"
	"runtime"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/probe"
	"github.com/rankcoord/rankcoord/probe/device"
)

// Agent is a daemon agent, as a supervisor in another process, and perhaps in a container, reaches it.
type Agent struct {
	// Addr is the agent's address as the user gave it, and Client has the user's credentials.
	Addr   string
	Client *api.Client
	// Supervisor needs no ID, and no job if ChooseJob can name one.
	Supervisor api.Supervisor
	ChooseJob  func(context.Context) (api.JobRef, error)
	Logger     *slog.Logger
	// WholeNode says that this process runs all of the node's workers, which share its cores.
	WholeNode bool

	connected bool
	// visible is what this process can see of the machine's devices, once that has been read.
	visible *probe.Report
}

// Connect implements Config.Connect.
func (a *Agent) Connect(ctx context.Context, uid string) (_ *api.Stream, err error) {
	s := &a.Supervisor
	if s.ID == "" {
		s.ID = rand.Text()
	}
	if s.Job.Name == "" {
		if s.Job, err = a.ChooseJob(ctx); err != nil {
			return nil, err
		}
	}
	s.Job.UID = uid
	stream, err := a.Client.Supervise(ctx, *s)
	// A single command may run without a token. So may a supervisor whose token a
	// change of the secret has voided, since the agent knows it by its ID.
	if code := api.CodeOf(err); (code == api.CodeUnauthorized || code == api.CodeForbidden) && (a.connected || s.LocalRank != nil) {
		if reader, refused := a.connectAsReader(ctx); refused == nil {
			if !a.connected {
				a.Logger.Warn("the job will not be told how the command ends", "cause", err)
			}
			stream, err = reader, nil
		}
	}
	a.connected = a.connected || err == nil
	return stream, err
}

func (a *Agent) connectAsReader(ctx context.Context) (*api.Stream, error) {
	s := a.Supervisor
	s.ReadOnly = true
	if stream, err := a.Client.Supervise(ctx, s); err == nil {
		return stream, nil
	}
	tokenless, err := api.NewAgentClient(a.Addr)
	if err != nil {
		return nil, err
	}
	return tokenless.Supervise(ctx, s)
}

// Fit rewrites an assignment for this process's view of the machine: its
// numbering of the devices, its cores, and its way to the agent.
func (a *Agent) Fit(ctx context.Context, assignment api.Assignment) (_ api.Assignment, err error) {
	if d := assignment.Device; d.Kind != device.CPU && !d.Simulated {
		if a.visible == nil {
			prober, err := probe.New(probe.Options{Device: device.Selector{Kind: d.Kind}})
			if err != nil {
				return assignment, err
			}
			defer prober.Close()
			a.visible = new(prober.Probe(ctx))
		}
		if assignment, err = Translate(assignment, *a.visible); err != nil {
			return assignment, err
		}
	}
	assignment = fitThreads(assignment, cores{allowed: runtime.NumCPU(), usable: probe.Cores()}, a.WholeNode)
	assignment.Env = maps.Clone(assignment.Env)
	assignment.Env["COORD_AGENT"], err = AgentAddress(a.Addr, a.Client)
	return assignment, err
}
