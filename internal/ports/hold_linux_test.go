package ports

import (
	"fmt"
	"net"
	"syscall"
	"testing"
)

func TestHeldPortIsKeptForItsServer(t *testing.T) {
	held, err := Hold(Range{})
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	port := held.Port()
	only := Range{port, port}

	if _, err := Hold(only); !InUse(err) {
		t.Errorf("another holder: %v", err)
	}
	if _, err := Listen("127.0.0.1", only); !InUse(err) {
		t.Errorf("a listener in search of a free port: %v", err)
	}
	if _, err := bind(syscall.AF_INET, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}); !InUse(err) {
		t.Errorf("an ordinary bind: %v", err)
	}
	server, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)) // Go sets SO_REUSEADDR
	if err != nil {
		t.Fatalf("the server: %v", err)
	}
	server.Close()

	for range 2 {
		if err := held.Close(); err != nil {
			t.Fatal(err)
		}
	}
	l, err := Listen("127.0.0.1", only)
	if err != nil {
		t.Fatalf("once released: %v", err)
	}
	defer l.Close()
	if got := l.Addr().(*net.TCPAddr).Port; got != port {
		t.Errorf("listening on %d, outside %v", got, only)
	}
	if _, err := Hold(only); !InUse(err) {
		t.Errorf("holding a port that is listened on: %v", err)
	}
}

func TestWorkersDoNotInheritAHeldPort(t *testing.T) {
	fd, err := bind(syscall.AF_INET, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Close(fd)
	if flags, _, _ := syscall.Syscall(syscall.SYS_FCNTL, uintptr(fd), syscall.F_GETFD, 0); flags != syscall.FD_CLOEXEC {
		t.Errorf("the descriptor's flags are %#x", flags)
	}
}
