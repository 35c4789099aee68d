package httpserve

import "math"

// Windows has no limit on open files that a server would meet.

func fileLimit() int { return math.MaxInt32 }

func hasOpen(int) bool { return false }
