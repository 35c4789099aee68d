package cmdline

import (
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/rankcoord/rankcoord/launcher/supervise"
)

// Notify catches the signals that are always passed on to workers, and any
// others, such as a Workers' StopSignals, until release is called.
func Notify(others ...syscall.Signal) (_ <-chan os.Signal, release func()) {
	signals := make(chan os.Signal, 8)
	for _, sig := range slices.Concat(supervise.StopSignals(), passedSignals(), others) {
		if sig != syscall.SIGHUP || !signal.Ignored(sig) { // nohup means it
			signal.Notify(signals, sig)
		}
	}
	// Uncaught, a closed stdout would end the launcher before it had cleared up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return signals, func() { signal.Stop(signals) }
}

// parseSignals returns the signals that stop a launcher: the usual four, and those that text lists.
func parseSignals(text string) ([]syscall.Signal, error) {
	signals := supervise.StopSignals()
	for _, name := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' }) {
		sig := catchable(name)
		if sig == 0 {
			return nil, fmt.Errorf("--signals-to-handle: %q is not a signal that can stop a job, such as SIGUSR1", name)
		}
		if !slices.Contains(signals, sig) {
			signals = append(signals, sig)
		}
	}
	return signals, nil
}
