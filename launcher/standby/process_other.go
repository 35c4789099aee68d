//go:build !linux

package standby

import (
	"errors"
	"os"
)

func socketPair() (ours, theirs *os.File, err error) { return nil, nil, errors.ErrUnsupported }

func send(*os.File, []string, *os.File, *os.File) error { return errors.ErrUnsupported }

func demote(int) {}

func promote(int) error { return errors.ErrUnsupported }
