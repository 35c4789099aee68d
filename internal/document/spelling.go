package document

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
)

var (
	paddedNumber    = regexp.MustCompile(`^([-+]?)[0_]*(\d[\d_]*)(?:\.0*)?$`)
	spaceAroundUnit = regexp.MustCompile(`\s*([a-zµ]+)\s*`)
	keySeparators   = strings.NewReplacer("-", "", "_", "", " ", "", "\t", "")
)

// Int returns a whole number, quoted or not. 010 is ten, not octal, and so is 10.0.
func (n *Node) Int() (int, error) {
	i, err := strconv.ParseInt(paddedNumber.ReplaceAllString(strings.TrimSpace(n.Text), "$1$2"), 0, 0)
	if err != nil {
		return 0, n.Want("a whole number")
	}
	return int(i), nil
}

// Bool returns the truth of true, yes, on or 1, or of their opposites, in any letter case.
func (n *Node) Bool() (bool, error) {
	switch strings.ToLower(strings.TrimSpace(n.Text)) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, n.Want("true or false")
}

// ParseDuration reads a duration that is not negative. A number with no unit is seconds.
func ParseDuration(s string) (time.Duration, error) {
	text := strings.ToLower(strings.TrimSpace(s))
	if strings.Trim(text, "+.0123456789") == "" {
		text += "s"
	}
	d, err := time.ParseDuration(spaceAroundUnit.ReplaceAllString(text, "$1"))
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%.64q is not a duration such as 10s or 1m30s", s)
	}
	return d, nil
}

// DurationFlag is the value of a flag that ParseDuration reads.
type DurationFlag time.Duration

// Set implements pflag.Value.
func (d *DurationFlag) Set(text string) (err error) {
	*(*time.Duration)(d), err = ParseDuration(text)
	return err
}

func (d *DurationFlag) String() string { return time.Duration(*d).String() }

// Type implements pflag.Value.
func (d *DurationFlag) Type() string { return "duration" }

// Nearest returns the first of the valid words that is most like word, and
// whether it is the same but for letter case, dashes, underscores and spaces.
func Nearest(word string, valid []string) (nearest string, exact bool) {
	fold := func(s string) string { return keySeparators.Replace(strings.ToLower(s)) }
	word = fold(fmt.Sprintf("%.128s", word))
	best := -1
	for _, v := range valid {
		folded := fold(v)
		distance := 2 * levenshtein.ComputeDistance(word, folded)
		// "procs" means procs_per_node, although it takes fewer edits to reach "role".
		if min(len(word), len(folded)) >= 3 && (strings.Contains(folded, word) || strings.Contains(word, folded)) {
			distance = min(distance, 3)
		}
		if best < 0 || distance < best {
			nearest, best = v, distance
		}
	}
	return nearest, best == 0
}
