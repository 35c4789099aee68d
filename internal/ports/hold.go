package ports

import (
	"fmt"
	"sync"
)

// Held is a TCP port kept for a process that has yet to listen on it.
//
// On Linux the port is refused, for IPv4 and IPv6, to an ordinary bind and to
// every other holder, and the kernel does not hand it out. A server that sets
// SO_REUSEADDR, as PyTorch's store does, can listen on it meanwhile. On other
// systems it is merely a port that was free.
type Held struct {
	port    int
	release func() error
}

// Hold holds a free port inside r.
func Hold(r Range) (held *Held, err error) {
	err = r.search(func(candidate int) error {
		port, release, err := reserve(candidate)
		if err != nil {
			return fmt.Errorf("cannot hold port %d: %w", candidate, err)
		}
		held = &Held{port: port, release: sync.OnceValue(release)}
		return nil
	})
	return held, err
}

// Port returns the port's number.
func (h *Held) Port() int { return h.port }

// Close lets go of the port, without disturbing a server that listens on it.
// It may be called more than once.
func (h *Held) Close() error { return h.release() }
