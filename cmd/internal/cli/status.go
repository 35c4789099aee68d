package cli

import (
	"errors"
	"fmt"

	"github.com/rankcoord/rankcoord/api"
)

const (
	statusFailed = 1
	statusUsage  = 2
)

// ExitStatus is an error that makes Main exit with that status and print nothing.
// To give both a status and a message, an error has the method ExitStatus() int.
type ExitStatus int

func (s ExitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// ExitStatus returns s.
func (s ExitStatus) ExitStatus() int { return int(s) }

// Usage marks err as bad usage or input, for which Main exits with status 2. Usage(nil) is nil.
func Usage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

type usageError struct{ error }

func (e usageError) Unwrap() error   { return e.error }
func (e usageError) ExitStatus() int { return statusUsage }

// StatusOf returns the exit status that goes with an error.
func StatusOf(err error) int {
	if own, ok := errors.AsType[interface {
		error
		ExitStatus() int
	}](err); ok {
		return own.ExitStatus()
	}
	if code := api.CodeOf(err); code == api.CodeInvalid || code == api.CodeTooLarge {
		return statusUsage
	}
	return statusFailed
}
