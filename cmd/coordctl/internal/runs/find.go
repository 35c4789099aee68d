package runs

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/address"
)

// answerLimit is how long a record's coordinator has to show that it still has the job.
const answerLimit = 3 * time.Second

// Live is a run whose coordinator has answered.
type Live struct {
	Run
	// Address is the one that worked, and Status what it said.
	Address string
	Status  api.Job
	// Here is whether one of the job's launchers is on this machine.
	Here bool
}

// Find returns the user's live runs that have a name, or all of them. unreached
// tells of those that may be live, but cannot be reached from here.
func Find(ctx context.Context, name string) (live []Live, unreached error) {
	records := recent(name)
	found, errs := make([]Live, len(records)), make([]error, len(records))
	var all sync.WaitGroup
	for i, r := range records {
		all.Go(func() { found[i], errs[i] = r.reach(ctx) })
	}
	all.Wait()
	return slices.DeleteFunc(found, func(l Live) bool { return l.Address == "" }), errors.Join(errs...)
}

// HostsOf returns where a job may live on, according to the launchers that this machine has had at an endpoint.
func HostsOf(job, endpoint string) (hosts []Hosts) {
	for _, r := range recent(job) {
		if r.Host == hostname() && r.Hosts.Shared && slices.Contains(r.Addresses, endpoint) {
			hosts = append(hosts, r.Hosts)
		}
	}
	return hosts
}

// recent returns one record for each job, and this machine's where it has one.
func recent(name string) (records []Run) {
	for _, file := range running.list() {
		var r Run
		if age(file) > overlookedAt || !running.read(file.Name(), &r) || !r.matches(name) {
			continue
		}
		if at := slices.IndexFunc(records, func(other Run) bool { return other.UID == r.UID }); at < 0 {
			records = append(records, r)
		} else if r.Host == hostname() && records[at].Host != r.Host {
			r.Hosts.Addresses = records[at].Hosts.Addresses // which are the later
			records[at] = r
		}
	}
	return records
}

// reach tries all of a record's addresses at once. It returns neither a run nor
// an error if the job has gone, as when its port is closed or is another's by now.
func (r Run) reach(ctx context.Context) (Live, error) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	here := r.Host == hostname()
	addresses := slices.DeleteFunc(slices.Concat(r.Addresses, r.Hosts.Addresses), func(addr string) bool {
		host, _, _ := net.SplitHostPort(addr)
		return !here && address.IsLoopback(host)
	})
	if len(addresses) == 0 {
		return Live{}, fmt.Errorf("your job %s can be seen only on %s, where it was started", r.Job, r.Host)
	}
	answers := make(chan Live, len(addresses))
	for _, addr := range addresses {
		go func() {
			if job, err := r.status(ctx, addr); err == nil {
				answers <- Live{Run: r, Address: addr, Status: job, Here: here}
			} else {
				answers <- Live{}
			}
		}()
	}
	for range addresses {
		if live := <-answers; live.Address != "" {
			return live, nil
		}
	}
	if ctx.Err() != nil {
		return Live{}, fmt.Errorf("your job %s, which was started on %s, does not answer at %s", r.Job, r.Host, strings.Join(addresses, ", "))
	}
	return Live{}, nil
}

func (r Run) status(ctx context.Context, addr string) (api.Job, error) {
	client, err := r.Connect(addr)
	if err != nil {
		return api.Job{}, err
	}
	defer client.Close()
	return client.Job(ctx, api.JobRef{Name: r.Job, UID: r.UID})
}

// Connect returns a client that may read from the job's coordinator at an address.
func (r Run) Connect(addr string) (*api.Client, error) {
	return api.NewClient(addr, api.WithToken(r.Token), api.WithTLS(r.TLS()))
}

// Choose returns the only run, else the only one on this machine. It returns nil if there are none.
func Choose(live []Live) (*Live, error) {
	if here := slices.DeleteFunc(slices.Clone(live), func(l Live) bool { return !l.Here }); len(here) == 1 {
		live = here
	}
	switch len(live) {
	case 0:
		return nil, nil
	case 1:
		return &live[0], nil
	}
	var list strings.Builder
	for i, l := range live {
		name := l.Job
		if slices.ContainsFunc(slices.Delete(slices.Clone(live), i, i+1), func(other Live) bool { return other.Job == l.Job }) {
			name = l.UID
		}
		fmt.Fprintf(&list, "\n  %s, on %s since %s", name, l.Host, l.Status.Created.Local().Format(time.DateTime))
		if len(l.Status.Commands) > 0 {
			fmt.Fprintf(&list, ": %.80q", l.Status.Commands[0].Line)
		}
	}
	return nil, api.Errorf(api.CodeInvalid, "you are running %d jobs: name one, or set COORD_JOB%s", len(live), &list)
}
