package document

import (
	"time"
)

// DurationFlag is a time.Duration as the value of a flag.
// A number with no unit is seconds, and a negative duration is refused.
type DurationFlag time.Duration

// Set implements pflag.Value.
func (d *DurationFlag) Set(text string) error {
	parsed, err := ParseDuration(text)
	if err == nil {
		*d = DurationFlag(parsed)
	}
	return err
}

func (d *DurationFlag) String() string { return time.Duration(*d).String() }

// Type implements pflag.Value.
func (d *DurationFlag) Type() string { return "duration" }
