package driver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/rankcoord/rankcoord/probe/device"
)

// Grace is how long a process that has been killed may take to go.
const Grace = time.Second

// maxOutput is far more than any vendor's tool has to say.
const maxOutput = 4 << 20

// Tool is the path of a vendor's command-line program.
type Tool string

// FindTool looks on PATH, and then where the vendor installs the program,
// since a service's PATH is short.
func (h *Host) FindTool(name string, dirs ...string) (Tool, error) {
	if path, err := exec.LookPath(name); err == nil {
		return Tool(path), nil
	}
	for _, dir := range dirs {
		if path, err := exec.LookPath(h.Path(dir, name)); err == nil {
			return Tool(path), nil
		}
	}
	return "", Absent(name + " is not on PATH")
}

// Name is the program's, without its folder.
func (t Tool) Name() string { return filepath.Base(string(t)) }

// Run returns what the tool prints. If the tool fails, that is followed by what
// it printed to standard error.
func (t Tool) Run(ctx context.Context, args ...string) (string, error) {
	// The thread must outlive the tool: see dieWithThread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	stdout, stderr := &cappedBuffer{limit: maxOutput}, &cappedBuffer{limit: maxOutput}
	cmd := command(ctx, string(t), args...)
	cmd.Stdout, cmd.Stderr = stdout, stderr
	dieWithThread(cmd)
	err := cmd.Run()
	switch {
	case ctx.Err() != nil:
		return "", fmt.Errorf("%s: %w", t.Name(), context.Cause(ctx))
	case stdout.overflowed:
		return "", fmt.Errorf("%s printed more than %d MiB", t.Name(), maxOutput>>20)
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return stdout.String(), nil
	}
	words := firstLine(stderr.String() + "\n" + stdout.String())
	return stdout.String() + "\n" + stderr.String(), failure{fmt.Sprintf("%s failed (%v)", t.Name(), err), words}
}

// UnknownOutput is the error for output that a parser has refused.
func (t Tool) UnknownOutput(err error) error {
	return failure{t.Name() + " printed something unknown", Printable(err.Error())}
}

// command prepares a process that runs a vendor's code.
func command(ctx context.Context, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = vendorEnviron(os.Environ())
	cmd.WaitDelay = Grace / 2
	isolate(cmd)
	return cmd
}

// vendorEnviron withholds our settings, among which are secrets, and the masks,
// under which a tool might number the devices differently.
func vendorEnviron(environ []string) []string {
	var masks []string
	for _, v := range device.Vendors() {
		masks = append(masks, device.MaskVariables(v)...)
	}
	environ = slices.DeleteFunc(environ, func(setting string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(setting), "=")
		return strings.HasPrefix(name, "COORD_") || slices.Contains(masks, name)
	})
	return append(environ, "LC_ALL=C")
}

// cappedBuffer is a writer that keeps only the start of what it is given.
type cappedBuffer struct {
	kept       []byte
	limit      int
	overflowed bool
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	room := b.limit - len(b.kept)
	b.kept = append(b.kept, p[:min(len(p), room)]...)
	b.overflowed = b.overflowed || len(p) > room
	return len(p), nil
}

func (b *cappedBuffer) String() string { return string(b.kept) }
