package trust

import (
	"os"
	"slices"
	"strings"
)

// EnvironForOthers returns this process's environment for a program that is no part of
// rankcoord. It lacks every COORD_ variable, since the secret and tokens are among them.
func EnvironForOthers() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "COORD_") })
}
