package jobfile

import (
	"regexp"

	"github.com/rankcoord/rankcoord/api"
)

const maxNameLen = 253

var validName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)

// CheckName refuses a name that would not be safe in a key, a URL, a path or a
// hostlist. what is the kind of thing named, such as "job" or "node".
func CheckName(what, name string) error {
	switch {
	case name == "":
		return invalid("the %s has no name; give it one", what)
	case len(name) > maxNameLen:
		return invalid("%s name %.64q is longer than the limit of %d characters", what, name, maxNameLen)
	case !validName.MatchString(name):
		return invalid("%s name %q must be letters, digits, '.', '_' and '-', and start with a letter or a digit", what, name)
	}
	return nil
}

func invalid(format string, args ...any) error {
	return api.Errorf(api.CodeInvalid, format, args...)
}
