package supervise

import (
	"errors"
	"os"
)

// readNow reads nothing. Windows's pipes have no deadlines, so the pump is
// never interrupted there, and catching up means reaching the end.
func readNow(*os.File, []byte) int { return 0 }

// openTerminal fails: a Windows console cannot be handed to a process as one stream.
func openTerminal() (reader, writer *os.File, err error) { return nil, nil, errors.ErrUnsupported }

func followSize(_, _ *os.File, _ <-chan struct{}) {}
