package ports

import (
	"errors"
	"net"
	"strconv"
	"syscall"
)

// Listen listens on a free TCP port of host inside r.
func Listen(host string, r Range) (l net.Listener, err error) {
	err = Try(r, func(port int) error {
		l, err = net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
		return err
	})
	return l, err
}

// Try calls use with free ports inside r until it does not fail with
// address-in-use, and returns its result. A port that any process holds is not
// offered, although Go's listeners would be allowed to take it.
func Try(r Range, use func(port int) error) error {
	return r.search(func(candidate int) error {
		port, release, err := reserve(candidate)
		if err == nil {
			err = release()
		}
		if err != nil {
			return err
		}
		return use(port)
	})
}

// InUse reports whether err says that an address is already in use.
func InUse(err error) bool {
	const windowsInUse = syscall.Errno(10048) // WSAEADDRINUSE
	return errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, windowsInUse)
}

// Refused reports whether err says that nothing listens at an address.
func Refused(err error) bool {
	const windowsRefused = syscall.Errno(10061) // WSAECONNREFUSED
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, windowsRefused)
}
