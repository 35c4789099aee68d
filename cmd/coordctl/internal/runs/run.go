package runs

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"os"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/internal/trust"
)

const (
	// A launcher writes its record again and again. One that has missed many turns is
	// a killed launcher's: it is overlooked, and removed once no clock's error can explain it.
	renewPeriod  = time.Minute
	overlookedAt = 15 * time.Minute
	removedAt    = 48 * time.Hour

	// failedKept is for how many runs the failures are kept.
	failedKept = 20
)

// Name is what a job can be called on a command line.
type Name struct {
	Job string `json:"job"`
	UID string `json:"uid"`
	// Aliases has such names as the id of its Slurm job.
	Aliases []string `json:"aliases,omitempty"`
}

// matches reports whether text, which may be empty for any job, means this one.
func (n Name) matches(text string) bool {
	return text == "" || text == n.Job || text == n.UID || slices.Contains(n.Aliases, text)
}

// Hosts says which launchers have a copy of their job's store.
type Hosts = model.Hosts

// Run is the record of a job that is running.
type Run struct {
	Name
	// Host is the name of the machine that wrote the record.
	Host string `json:"host"`
	// Addresses are the ways to the job's coordinator.
	Addresses []string `json:"addresses"`
	// Hosts has more of them, once other launchers can take the place of the one on the endpoint.
	Hosts Hosts `json:"hosts,omitzero"`
	// Token is the reader's, and Authority and ServerName verify the coordinator.
	// The secret is never written, so a record cannot be used to change anything.
	Token      string `json:"token,omitempty"`
	Authority  string `json:"authority,omitempty"`
	ServerName string `json:"server_name,omitempty"`
}

// New returns the record of a job whose launcher is on this machine. secret may be nil.
func New(name Name, addresses []string, secret *trust.Secret) Run {
	r := Run{Name: name, Host: hostname(), Addresses: addresses}
	if secret != nil {
		r.Token, r.Authority, r.ServerName = secret.Token(trust.Reader), string(secret.CAPEM()), secret.ClientTLS().ServerName
	}
	return r
}

func hostname() string {
	name, _ := os.Hostname() // machines without one are taken for the same
	return name
}

// TLS verifies the job's coordinator. It is nil if that has no secret.
func (r Run) TLS() *tls.Config {
	if r.Token == "" {
		return nil
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(r.Authority))
	return &tls.Config{MinVersion: tls.VersionTLS13, RootCAs: roots, ServerName: r.ServerName}
}

// Keep keeps the record in the user's folder until ctx ends, or it cannot be written. It leaves nothing behind.
func (r Run) Keep(ctx context.Context, hosts func() (_ Hosts, changed <-chan struct{})) error {
	file, made := rand.Text()+".json", running.missing()
	defer func() {
		running.remove(file)
		for _, dir := range made {
			_ = os.Remove(dir) // fails where others have put something
		}
	}()
	for {
		var changed <-chan struct{}
		r.Hosts, changed = hosts()
		if err := running.write(file, r); err != nil {
			return err
		}
		for _, other := range running.list() {
			if age(other) > removedAt {
				running.remove(other.Name())
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		case <-time.After(renewPeriod):
		}
	}
}

// ended is the record of a run that had failures, which would otherwise go with its coordinator.
type ended struct {
	Name
	Failures []api.PastFailure `json:"failures"`
}

// SaveFailures keeps a run's failures, and forgets those of the oldest runs.
func SaveFailures(name Name, failures []api.PastFailure) error {
	if len(failures) == 0 {
		return nil
	}
	for i, file := range failed.list() {
		if i >= failedKept-1 {
			failed.remove(file.Name())
		}
	}
	return failed.write(name.UID+".json", ended{name, failures})
}

// Failures returns the failures of the user's ended runs that have a name, or of all, the oldest first.
func Failures(name string) (failures []api.PastFailure) {
	for _, file := range slices.Backward(failed.list()) {
		if run := new(ended); failed.read(file.Name(), run) && run.matches(name) {
			failures = append(failures, run.Failures...)
		}
	}
	return failures
}
