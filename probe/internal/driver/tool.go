package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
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
	candidates := filepath.SplitList(os.Getenv("PATH"))
	for _, dir := range dirs {
		candidates = append(candidates, h.Path(dir))
	}
	missing := Absent(name + " is not on PATH")
	for _, dir := range slices.DeleteFunc(candidates, func(dir string) bool { return !filepath.IsAbs(dir) }) {
		path := filepath.Join(dir, name)
		found, err := exec.LookPath(path)
		if err == nil {
			return Tool(found), nil
		}
		if _, statErr := os.Stat(path); statErr == nil && errors.Is(err, fs.ErrPermission) {
			missing = Absent("cannot run " + path + ": permission denied")
		}
	}
	return "", missing
}

// Name is the program's, without its folder.
func (t Tool) Name() string { return filepath.Base(string(t)) }

// Run returns what the tool prints, less its warnings. If the tool fails or prints
// nothing, that is followed by what it printed to standard error. Pass the error to [Tool.Verdict].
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
	}
	out, complaints := warningLine.ReplaceAllString(stdout.String(), ""), warningLine.ReplaceAllString(stderr.String(), "")
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		if strings.TrimSpace(out) == "" {
			return complaints, nil
		}
		return out, nil
	}
	all := complaints + "\n" + out
	err = failure{fmt.Sprintf("%s failed (%v)", t.Name(), err), cmp.Or(knownComplaint(stderr.String()+"\n"+stdout.String()), firstLine(all))}
	if cmd.ProcessState == nil || !cmd.ProcessState.Exited() {
		return "", err // it was cut short
	}
	return out + "\n" + complaints, err
}

// Verdict judges a run by its output, given what a parser made of that. Tools
// exit with a warning's status after a whole table, and with 0 after an error.
func (t Tool) Verdict(out string, runErr, parseErr error) error {
	switch {
	case parseErr == nil:
		return nil
	case runErr != nil:
		return runErr
	case knownComplaint(out) != "":
		return failure{t.Name() + " failed", knownComplaint(out)}
	}
	return t.UnknownOutput(parseErr)
}

var warningLine = regexp.MustCompile(`(?im)^[ \t\[]*warn(ing)?\b.*\n?`)

// How vendors' software says that it lacks a permission, and that it found no driver or no device.
var (
	NoPermission     = regexp.MustCompile(`(?i)permission.denied|(insufficient|no).(permission|privilege)|not permitted|access.denied`)
	NoDriverOrDevice = regexp.MustCompile(`(?i)driver.not.loaded|NVML cannot start: error 9$|communicate with the NVIDIA driver|` +
		`\bno (\w+ )?(device|card)s? (\w+ )?found|dcmi mod\w+ initializ\w+ failed`)
)

// knownComplaint returns the line that says best why a tool failed, which is often not the first.
func knownComplaint(text string) string {
	lines := strings.Split(text, "\n")
	if i := slices.IndexFunc(lines, NoPermission.MatchString); i >= 0 {
		return "permission denied, so check this user's groups: " + Printable(lines[i])
	}
	if i := slices.IndexFunc(lines, NoDriverOrDevice.MatchString); i >= 0 {
		return Printable(lines[i])
	}
	return ""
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
