package supervise

import "os"

// readNow reads nothing. Windows's pipes have no deadlines, so the pump is
// never interrupted there, and catching up means reaching the end.
func readNow(*os.File, []byte) int { return 0 }
