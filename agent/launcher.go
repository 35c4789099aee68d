package agent

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/install"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/internal/ports"
)

// Binding ties an agent to the one job that api.Client.Join has returned.
type Binding struct {
	Job api.JobRef
	// StoreID is that of the job's api.Cluster. The agent registers in no other store.
	StoreID string
	// Process tells this launcher from every other. By default it is random.
	Process string
	Devices *Devices
	// Procs is the number of workers on this node; 0 is one for each device.
	Procs int
	// NodeRank, if set, is the only place that the node may have in the job.
	NodeRank *int
	Settings NodeSettings
	// Command is what the launcher runs, and Anonymous whether nothing else ties it to its job.
	Command   api.Command
	Anonymous bool
	// Deadline is when the launcher gives up if the job has not formed.
	Deadline time.Time
	// Hosted is set if a launcher hosts the job's coordinator, and others may join it.
	Hosted bool
}

// NodeSettings are those in which the launchers of one job may differ.
type NodeSettings = model.NodeSettings

// Launcher is the agent of a launcher, whose workers live no longer than it does.
type Launcher struct {
	agent      *agent
	supervisor api.Supervisor
	running    context.Context
	stop       context.CancelFunc
	stopped    chan struct{}
}

// Join starts an agent that registers a node for one job, under a name with a
// suffix if a live launcher of that job has the one in cfg. It listens on free
// ports and remembers nothing. It calls failed if it cannot go on. Call Leave when done.
func Join(cfg Config, b Binding, failed func(error)) (*Launcher, error) {
	cfg.DataDir = ""
	s, err := cfg.check()
	if err != nil {
		return nil, err
	}
	listener, err := ports.Listen("127.0.0.1", s.ports)
	if err != nil {
		return nil, err
	}
	launcher := &model.Launcher{
		Job: b.Job.Name, UID: b.Job.UID, Process: cmp.Or(b.Process, etcdstore.NewID()), Procs: b.Procs, NodeRank: b.NodeRank, Command: b.Command, Anonymous: b.Anonymous,
		NodeSettings: b.Settings, Deadline: b.Deadline.UTC(),
	}
	l := &Launcher{supervisor: api.Supervisor{ID: launcher.Process, Job: b.Job}, stopped: make(chan struct{})}
	l.running, l.stop = context.WithCancel(context.Background())
	if l.agent, err = s.newAgent(l.running, listener, launcher, NodeConfig{StoreID: b.StoreID, Prober: b.Devices, Renamed: b.Devices.rename}); err != nil {
		l.stop()
		return nil, err
	}
	l.agent.offer.FilesDir = filepath.Join(install.TempDir(), "rankcoord-"+launcher.Process)
	l.agent.hosted = b.Hosted
	go func() {
		defer close(l.stopped)
		defer l.stop()
		if err := l.agent.run(l.running); err != nil {
			failed(err)
		}
	}()
	return l, nil
}

// Connect opens the stream of the launcher's supervisor, which is in the same process.
func (l *Launcher) Connect() (*api.Stream, error) {
	if l.running.Err() != nil {
		return nil, errors.New("this launcher's agent has stopped")
	}
	ours, theirs := net.Pipe()
	go l.agent.node.ServeStream(l.running, l.supervisor, ours)
	return api.NewStream(theirs), nil
}

// Leave tells the coordinator that the node has gone for good, and stops the
// agent even if that fails. Stop the workers first.
func (l *Launcher) Leave(ctx context.Context) error {
	err := l.agent.node.leave(ctx)
	l.stop()
	<-l.stopped
	return errors.Join(err, os.RemoveAll(l.agent.offer.FilesDir))
}

func (n *Node) leave(ctx context.Context) error {
	n.mu.Lock()
	presence, status := n.presence, n.status
	status.Offer, n.left = n.offer.Hash, true
	n.mu.Unlock()
	if presence == nil {
		return nil
	}
	return presence.Leave(ctx, status)
}

func (n *Node) hasLeft() bool {
	n.mu.RLock()
	defer n.mu.RUnlock()
	return n.left
}
