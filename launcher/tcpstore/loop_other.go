//go:build !linux

package tcpstore

import (
	"errors"
	"net"
)

// Only Linux's workers have the hook, without which no store is served.
type loop struct{}

func startLoop(*Server) (*loop, error) { return nil, errors.ErrUnsupported }

func (*loop) adopt(*net.TCPConn, *decoder) error { return errors.ErrUnsupported }
