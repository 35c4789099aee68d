package jobfile

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/workerenv"
)

const (
	// maxVariableBytes is Linux's cap on NAME=VALUE and the zero byte after it.
	maxVariableBytes = 128 << 10
	maxEnvBytes      = 256 << 10
)

var identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// checkEnv never quotes a value, which may be a user's token.
func checkEnv(s *api.JobSpec) error {
	s.Env = cloneOrNil(s.Env)
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		switch value := s.Env[name]; {
		case !identifier.MatchString(name):
			return invalid("env name %.64q must be letters, digits and underscores, and not start with a digit", name)
		case workerenv.Reserved(name):
			return invalid("env cannot set %.64s, which rankcoord gives each worker; remove it", name)
		case strings.Contains(value, "\x00") || !utf8.ValidString(value):
			return invalid("env %.64s must be UTF-8 text with no NUL", name)
		case len(name)+len("=")+len(value) >= maxVariableBytes:
			return invalid("env %.64s is longer than the limit of %d KiB for one variable", name, maxVariableBytes>>10)
		}
	}
	if encoded, _ := json.Marshal(s.Env); len(encoded) > maxEnvBytes { // strings always encode
		return invalid("env takes %d bytes as JSON, more than the limit of %d KiB", len(encoded), maxEnvBytes>>10)
	}
	return nil
}
