//go:build unix

package supervise

import (
	"os"
	"os/signal"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// control calls f with a file's descriptor. Fd would cost the file its deadlines.
func control(file *os.File, f func(fd int)) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { f(int(fd)) })
	}
}

// readNow reads what a pipe holds without waiting for more.
func readNow(file *os.File, buffer []byte) (n int) {
	control(file, func(fd int) { n, _ = unix.Read(fd, buffer) })
	return n
}

// openTerminal returns the ends of a pseudo-terminal that, like a pipe, passes bytes on as they are.
func openTerminal() (reader, writer *os.File, err error) {
	blocking, writer, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer blocking.Close()
	fd := -1
	if _, err = term.MakeRaw(int(writer.Fd())); err == nil {
		// Only a file that is made from a non-blocking descriptor has deadlines.
		err = unix.SetNonblock(int(blocking.Fd()), true)
	}
	if err == nil {
		control(blocking, func(old int) { fd, err = unix.FcntlInt(uintptr(old), unix.F_DUPFD_CLOEXEC, 0) })
	}
	if err != nil {
		writer.Close()
		return nil, nil, err
	}
	return os.NewFile(uintptr(fd), blocking.Name()), writer, nil
}

// followSize gives a pseudo-terminal the size of a real one, now and until done is closed.
func followSize(terminal, pseudo *os.File, done <-chan struct{}) {
	resize := func() {
		var size *unix.Winsize
		var err error
		if control(terminal, func(fd int) { size, err = unix.IoctlGetWinsize(fd, unix.TIOCGWINSZ) }); size != nil && err == nil {
			control(pseudo, func(fd int) { _ = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, size) })
		}
	}
	// A launcher that was suspended has missed any change.
	changed := make(chan os.Signal, 1)
	signal.Notify(changed, unix.SIGWINCH, unix.SIGCONT)
	resize()
	go func() {
		defer signal.Stop(changed)
		for {
			select {
			case <-changed:
				resize()
			case <-done:
				return
			}
		}
	}()
}
