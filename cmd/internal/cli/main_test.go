package cli

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/api"
)

// run executes a small program whose command "do" is body.
func run(body func(*cobra.Command) error, args ...string) (status int, stderr string) {
	do := &cobra.Command{Use: "do", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return body(cmd) }}
	do.Flags().Int("count", 0, "")
	own := &cobra.Command{Use: "own", RunE: do.RunE, Annotations: map[string]string{OwnSignals: ""}}
	group := &cobra.Command{Use: "group"}
	group.AddCommand(own)
	root := &cobra.Command{Use: "prog"}
	root.AddCommand(do, group)
	var out strings.Builder
	root.SetOut(new(strings.Builder))
	root.SetErr(&out)
	return execute(root, append([]string{}, args...)), out.String()
}

type killed struct{}

func (killed) Error() string   { return "killed" }
func (killed) ExitStatus() int { return 137 }

func TestErrorsBecomeStatuses(t *testing.T) {
	for _, c := range []struct {
		err    error
		status int
		stderr string
	}{
		{nil, 0, ""},
		{Usage(nil), 0, ""},
		{errors.New("broke"), 1, "prog: broke\n"},
		{api.Errorf(api.CodeConflict, "taken"), 1, "prog: taken\n"},
		{fmt.Errorf("job: %w", api.Errorf(api.CodeInvalid, "bad")), 2, "prog: job: bad\n"},
		{api.Errorf(api.CodeTooLarge, "big"), 2, "prog: big\n"},
		{fmt.Errorf("flag: %w", Usage(errors.New("bad"))), 2, "prog: flag: bad\n"},
		{fmt.Errorf("worker: %w", ExitStatus(137)), 137, ""},
		{fmt.Errorf("rank 1: %w", killed{}), 137, "prog: rank 1: killed\n"},
		{errors.New("one\x1b[2J\ntwo"), 1, "prog: one\\x1b[2J\ntwo\n"},
	} {
		if status, stderr := run(func(*cobra.Command) error { return c.err }, "do"); status != c.status || stderr != c.stderr {
			t.Errorf("%v gave status %d and %q; want %d and %q", c.err, status, stderr, c.status, c.stderr)
		}
	}
}

func TestBadUsage(t *testing.T) {
	body := func(*cobra.Command) error { return errors.New("ran") }
	for line, help := range map[string]string{
		"doo": "prog", "do extra": "prog do", "do --nope": "prog do", "do --count=x": "prog do",
		"group nope": "prog group", "completion nope": "prog completion",
	} {
		if status, stderr := run(body, strings.Fields(line)...); status != 2 || !strings.HasSuffix(stderr, "see '"+help+" --help'\n") {
			t.Errorf("%q gave status %d and %q", line, status, stderr)
		}
	}
	for _, line := range []string{"", "group", "do --help", "completion bash"} {
		if status, stderr := run(body, strings.Fields(line)...); status != 0 {
			t.Errorf("%q gave status %d and %q", line, status, stderr)
		}
	}
}

func TestOwnSignalsLeavesTheContextAlone(t *testing.T) {
	status, stderr := run(func(cmd *cobra.Command) error {
		if cmd.Context().Done() != nil {
			return errors.New("the context can be cancelled")
		}
		return nil
	}, "group", "own")
	if status != 0 {
		t.Error(stderr)
	}
}
