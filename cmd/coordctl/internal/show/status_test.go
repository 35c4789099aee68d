package show

import (
	"io"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

func TestStatusSaysWhenAJobStartsAgainAndWhatItLacks(t *testing.T) {
	job := api.Job{Name: "j", UID: "u", State: api.Waiting, Created: noon, RestartAt: noon.Add(8 * time.Second), Unprotected: "n[1-2]"}
	expect(t, func(w io.Writer) { Status(w, job, Members{}, noon) }, `
Job:         j (uid u, created 0s ago)
State:       waiting
Next start:  in 8s
Unprotected: workers on n[1-2] would not be paused if cut off, as gossip has never reached the job's other nodes from there: open the gossip port between the nodes
`)
}
