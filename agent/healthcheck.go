package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"
	"unicode"

	"github.com/rankcoord/rankcoord/internal/trust"
)

// The durations of a HealthCheck that gives none.
const (
	DefaultCheckTimeout  = 30 * time.Second
	DefaultCheckInterval = 30 * time.Second
)

// checkExitLimit is how long a check that has been killed, or what it has left behind, is waited for.
const checkExitLimit = time.Second

// HealthCheck is the site's own check of a node.
type HealthCheck struct {
	// Command is a line for the shell, or "" for no check. A status other than 0 makes the node unfit.
	Command string
	// Timeout is when a check counts as failed, and Interval the time between those of an idle node.
	Timeout, Interval time.Duration
}

func (c HealthCheck) complete() (HealthCheck, error) {
	if c.Timeout < 0 || c.Interval < 0 {
		return c, errors.New("--health-check-timeout and --health-check-interval cannot be negative")
	}
	c.Timeout, c.Interval = cmp.Or(c.Timeout, DefaultCheckTimeout), cmp.Or(c.Interval, DefaultCheckInterval)
	return c, nil
}

// occasion is why a check runs, as its COORD_CHECK says.
type occasion string

const (
	beforeRanks occasion = "start"
	inRollCall  occasion = "roll-call"
	routinely   occasion = "idle"
)

// checkRunner runs one check at a time.
type checkRunner struct {
	HealthCheck
	node string
	// leftover delivers the end of a check that could not be killed. Until then no other is started.
	leftover <-chan error
}

// run returns why the check has failed, or "" if it has passed.
func (r *checkRunner) run(ctx context.Context, why occasion, busy bool) string {
	tooSlow := fmt.Sprintf("its health check did not end within %v", r.Timeout)
	if r.leftover != nil && len(r.leftover) == 0 {
		return tooSlow
	}
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	var output tail
	cmd := shellCommand(ctx, r.Command)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = r.environ(why, busy), &output, &output, checkExitLimit
	ended := make(chan error, 1)
	go func() { ended <- cmd.Run() }()

	select {
	case err := <-ended:
		r.leftover = nil
		switch {
		case err == nil, errors.Is(err, exec.ErrWaitDelay):
			return ""
		case ctx.Err() != nil:
			return tooSlow
		}
		return "its health check failed: " + cmp.Or(output.lastLine(), err.Error())
	case <-time.After(r.Timeout + 2*checkExitLimit):
		r.leftover = ended
		return tooSlow
	}
}

func (r *checkRunner) environ(why occasion, busy bool) []string {
	environ := trust.EnvironForOthers()
	if busy {
		environ = append(environ, "COORD_BUSY=1")
	}
	return append(environ, "COORD_NODE="+r.node, "COORD_CHECK="+string(why))
}

// tail is a writer that keeps only the end of what it is given.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const kept = 8 << 10
	*t = append(*t, p...)
	*t = (*t)[max(len(*t)-kept, 0):]
	return len(p), nil
}

// lastLine is the start of the last line that is not blank, with nothing that a terminal would act on.
func (t *tail) lastLine() string {
	const longest = 160
	text := strings.TrimSpace(string(*t))
	line := []rune(text[strings.LastIndexAny(text, "\r\n")+1:])
	for i, r := range line {
		if !unicode.IsPrint(r) {
			line[i] = ' '
		}
	}
	return string(line[:min(len(line), longest)])
}
