package cmdline

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// parseInt reads what Python's int does: 08 is eight, and space around a
// number, such as wc or a file with CRLF leaves, is nothing.
func parseInt(text string) (int, error) {
	if text = strings.TrimSpace(text); matches(`^[-+]?\d+(_\d+)*$`, text) {
		text = strings.ReplaceAll(text, "_", "")
	}
	return strconv.Atoi(text)
}

// intFlag is a flag that parseInt reads.
type intFlag int

func newIntFlag(p *int, value int) *intFlag {
	*p = value
	return (*intFlag)(p)
}

func (i *intFlag) Set(text string) error {
	n, err := parseInt(text)
	if err != nil {
		return errors.New("expected a whole number")
	}
	*i = intFlag(n)
	return nil
}

func (i *intFlag) String() string { return strconv.Itoa(int(*i)) }

func (*intFlag) Type() string { return "int" }

// parseSeconds reads a number of seconds, as torchrun does, or a duration such as 10m.
func parseSeconds(text string) (time.Duration, error) {
	if n, err := parseInt(text); err == nil {
		// A very long timeout is a way to say "never".
		text = strconv.Itoa(min(n, 1e9))
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, errors.New("expected a number of seconds, 0 or more")
	}
	return d, nil
}
