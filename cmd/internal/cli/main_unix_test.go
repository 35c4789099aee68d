//go:build unix

package cli

import (
	"os"
	"syscall"
	"testing"

	"github.com/spf13/cobra"
)

func TestSignalCancelsTheCommand(t *testing.T) {
	status, stderr := run(func(cmd *cobra.Command) error {
		if err := syscall.Kill(os.Getpid(), syscall.SIGTERM); err != nil {
			return err
		}
		<-cmd.Context().Done()
		return cmd.Context().Err()
	}, "do")
	if status != 1 || stderr != "prog: interrupted\n" {
		t.Errorf("got status %d and %q", status, stderr)
	}
}
