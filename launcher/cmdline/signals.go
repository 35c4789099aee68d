package cmdline

import (
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

// Notify catches the signals that the launcher passes on, until release is called.
func (l *Launch) Notify() (_ <-chan os.Signal, release func()) {
	signals := make(chan os.Signal, 8)
	for _, sig := range slices.Concat(l.StopSignals, passedSignals()) {
		if sig != syscall.SIGHUP || !signal.Ignored(sig) { // nohup means it
			signal.Notify(signals, sig)
		}
	}
	// Uncaught, a closed stdout would end the launcher before it had cleared up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return signals, func() { signal.Stop(signals) }
}

// parseSignals returns the signals that stop a launcher: the usual four, which
// would otherwise end it with no grace for its workers, and those that text lists.
func parseSignals(text string) ([]syscall.Signal, error) {
	signals := []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT}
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
