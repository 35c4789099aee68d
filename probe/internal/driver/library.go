package driver

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/rankcoord/rankcoord/probe/device"
)

// Library is a vendor's shared library. Only a child process ever loads it.
type Library struct {
	Name string
	// Find returns what to give the loader, or an [Absent] error. It loads
	// nothing, so that a machine without the library starts no child.
	Find func(*Host) (string, error)
	// Load runs in the child. It returns the function that takes a reading,
	// and may call fault from any goroutine from then on.
	Load func(path string, fault func(device.Info, string)) (read func() ([]Reading, error), err error)
}

// FindLibrary looks where Linux's loader does, and where WSL and NixOS keep
// their drivers.
func (h *Host) FindLibrary(name string) (string, error) {
	for _, dir := range filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")) {
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); err == nil {
			return name, nil
		}
	}
	if cache, _ := os.ReadFile(h.Path("/etc/ld.so.cache")); bytes.Contains(cache, []byte(name+"\x00")) {
		return name, nil
	}
	machine := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH]
	for _, dir := range []string{"/usr/lib/" + machine + "-linux-gnu", "/usr/lib64", "/usr/lib", "/usr/lib/wsl/lib", "/run/opengl-driver/lib"} {
		if h.Exists(dir, name) {
			return h.Path(dir, name), nil
		}
	}
	return "", Absent(name + " is not installed")
}

// LibrarySource reads through a child process, which stays for as long as it
// answers well: starting a library is slow, and events arrive between readings.
type LibrarySource struct {
	Host    *Host
	Library *Library
	child   *child
}

// Read starts a child if there is none, and asks it for a reading.
func (s *LibrarySource) Read(ctx context.Context) ([]Reading, error) {
	if s.child == nil {
		if _, err := s.Library.Find(s.Host); err != nil {
			return nil, err
		}
		child, err := startChild(s.Host, s.Library)
		if err != nil {
			return nil, fmt.Errorf("cannot start a process for %s: %w", s.Library.Name, err)
		}
		s.child = child
	}
	devices, err := s.child.read(ctx)
	if err != nil {
		s.child.stop()
		s.child = nil
	}
	return devices, err
}

// child is the parent's end of a process that serves a library.
type child struct {
	library  *Library
	requests io.Writer
	kill     context.CancelFunc
	answers  chan message // closed when the process has ended
	crash    error        // set by then
}

func startChild(h *Host, lib *Library) (*child, error) {
	self, err := ownExecutable()
	if err != nil {
		return nil, err
	}
	ctx, kill := context.WithCancel(h.Life)
	cmd := command(ctx, self)
	cmd.Args = []string{ChildName, lib.Name}
	stderr := &cappedBuffer{limit: 4 << 10}
	cmd.Stderr = stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err = errors.Join(inErr, outErr); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		kill()
		return nil, err
	}

	c := &child{library: lib, requests: stdin, kill: kill, answers: make(chan message, 1)}
	h.Tasks.Go(func() {
		defer close(c.answers)
		defer kill()
		c.listen(stdout, h.Fault)
		_ = stdin.Close() // ends a child that is still there
		_ = cmd.Wait()    // ProcessState says it all
		c.crash = failure{fmt.Sprintf("%s crashed (%v)", lib.Name, cmd.ProcessState), firstLine(stderr.String())}
	})
	return c, nil
}

// listen hands on the child's messages until its output ends.
func (c *child) listen(stdout io.Reader, fault func(device.Info, string)) {
	lines := bufio.NewScanner(stdout)
	lines.Buffer(nil, maxOutput)
	for lines.Scan() {
		var m message
		if payload, ours := bytes.CutPrefix(lines.Bytes(), []byte(messagePrefix)); !ours || json.Unmarshal(payload, &m) != nil {
			continue
		}
		if m.Event != nil {
			fault(m.Event.Device, m.Event.Reason)
		} else {
			c.answers <- m // one for each request, so there is room
		}
	}
}

func (c *child) read(ctx context.Context) ([]Reading, error) {
	_, _ = io.WriteString(c.requests, "\n") // if the child is dead, answers says how
	select {
	case <-ctx.Done():
		return nil, fmt.Errorf("%s: %w", c.library.Name, context.Cause(ctx))
	case m, alive := <-c.answers:
		if !alive {
			return nil, c.crash
		}
		if m.Error != "" {
			return nil, errors.New(Printable(m.Error))
		}
		return m.Devices, nil
	}
}

// stop waits for the process to go, so that a wedged driver gathers no crowd.
func (c *child) stop() {
	c.kill()
	for range c.answers {
		continue
	}
}
