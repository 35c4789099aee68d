package show

import (
	"fmt"
	"io"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

// Events writes a line for each event. Its columns have fixed widths, so that
// the lines of later calls continue them.
func Events(w io.Writer, events []api.Event, zone *time.Location) {
	for _, e := range events {
		subject := e.Nodes
		if e.Job != "" {
			subject = e.Job + when(e.Generation > 0, fmt.Sprintf(", generation %d", e.Generation))
		}
		linef(w, "%s  %-10s  %s", e.Time.In(zone).Format(time.DateTime), e.Type, aside(join(": ", subject, e.Message), e.Timing.String()))
	}
}
