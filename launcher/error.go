package launcher

import (
	"fmt"
	"strings"
	"syscall"

	"github.com/rankcoord/rankcoord/api"
)

// Error is an end of Run that has an exit status of its own.
type Error struct {
	// Status is the first failed worker's, or 128 plus the signal that stopped the launcher.
	Status int
	// Message may have several lines, and holds a worker's output as it came.
	Message string
}

func (e *Error) Error() string { return e.Message }

func stoppedBy(sig syscall.Signal) error {
	return &Error{Status: 128 + int(sig), Message: fmt.Sprintf("stopped by signal %d (%v)", sig, sig)}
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
	// Only the low byte of a status reaches the shell, and a failure must not read as 0.
	status := failure.Status
	if status <= 0 || status > 255 {
		status = 1
	}
	return &Error{Status: status, Message: message}
}
