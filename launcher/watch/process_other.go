//go:build !linux

package watch

import (
	"errors"
	"net"
)

// Only Linux has the hook, without which there is nothing to watch.

const dumpSignal = 0

func listen(string) (net.Listener, error) { return nil, errors.ErrUnsupported }
func peerOf(net.Conn) int                 { return 0 }
func signalThread(int, int) bool          { return false }
func measure([]int) map[int]usage         { return nil }
