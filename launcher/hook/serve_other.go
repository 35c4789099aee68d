//go:build !linux

package hook

import (
	"errors"
	"os"
)

// MemoryFile needs Linux.
func MemoryFile() (*os.File, error) { return nil, errors.ErrUnsupported }
