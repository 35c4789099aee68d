package launcher

import (
	"fmt"
	"strings"
	"syscall"

	"github.com/rankcoord/rankcoord/api"
)

// Error is an end of a supervisor that has an exit status of its own.
type Error struct {
	// Status is that of the worker to blame, or 128 plus the signal that stopped the launcher.
	Status int
	// Message may have several lines, and holds a worker's output as it came.
	Message string
	// Signalled is set if a signal asked for the end, which should then be prompt.
	Signalled bool
}

func (e *Error) Error() string { return e.Message }

// ExitStatus returns e.Status.
func (e *Error) ExitStatus() int { return e.Status }

func stoppedBy(sig syscall.Signal) error {
	return &Error{Status: 128 + int(sig), Message: fmt.Sprintf("stopped by signal %d (%v)", sig, sig), Signalled: true}
}

// failed explains an end, and names the worker's failure behind it if there is one.
func failed(summary string, failure *api.Failure) error {
	if failure == nil {
		return &Error{Status: 1, Message: summary}
	}
	message := summary
	if !strings.Contains(summary, failure.String()) {
		message += "\nfirst failure: " + failure.String()
	}
	if output := strings.TrimRight(failure.Output, "\n"); output != "" {
		message += "\n    " + strings.ReplaceAll(output, "\n", "\n    ")
	}
	return &Error{Status: exitStatus(failure.Status), Message: message}
}

// exitStatus keeps a failure from reading as 0: only the low byte of a status reaches the shell.
func exitStatus(status int) int {
	if status <= 0 || status > 255 {
		return 1
	}
	return status
}
