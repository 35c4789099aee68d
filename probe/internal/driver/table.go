package driver

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Table is one of the boxed tables that vendors' tools draw. Its header may be
// several rows high, and each entry is then as high. Cells hold several values,
// so the layouts are told apart by their labels, never by position.
type Table struct {
	Header, Body [][]string // rows of cells
	closed       bool       // a rule follows the last row
	followed     bool       // and the text goes on after that
}

var errCutShort = errors.New("the table is cut short")

// FindTable returns the first table whose header has the label. oneWord must
// rewrite each label that has a space in it.
func FindTable(text, label string, oneWord *strings.Replacer) (t Table, found bool) {
	var block [][]string // the rows since the last rule
	rules, end := 0, 0
	for line := range strings.Lines(text) {
		size := len(line)
		end += size
		line = strings.TrimSpace(line)
		isRule := line != "" && strings.Trim(line, "+-=|") == ""
		isRow := !isRule && strings.HasPrefix(line, "|")
		switch {
		case found && isRow:
			t.Body, rules, t.closed = append(t.Body, cells(line)), 0, false
		case found && isRule && rules == 0:
			rules, t.closed = 1, true
		case found:
			t.followed = strings.TrimSpace(text[end-size:]) != ""
			return t, true
		case isRow:
			block = append(block, cells(oneWord.Replace(line)))
		case slices.ContainsFunc(slices.Concat(block...), func(cell string) bool { return slices.Contains(strings.Fields(cell), label) }):
			t.Header, found, rules = block, true, 1
		default:
			block = nil
		}
	}
	return t, found
}

func cells(row string) []string {
	return strings.Split(strings.TrimSuffix(row[1:], "|"), "|")
}

// ReadTable returns the entries of the table whose header has the label.
func ReadTable(text, label string, oneWord *strings.Replacer) ([]map[string]string, error) {
	t, found := FindTable(text, label, oneWord)
	if !found {
		return nil, fmt.Errorf("no table with a %s column", label)
	}
	if !t.closed {
		return nil, errCutShort
	}
	return t.Entries()
}

// TableShape remembers the shape of a tool's last complete output. The rule that
// closes a table also parts its entries, so it takes this to see a cut there.
type TableShape struct {
	rows     int
	followed bool
}

// Check refuses text whose table has shrunk and has lost what used to follow it.
func (o *TableShape) Check(text, label string, oneWord *strings.Replacer) error {
	t, _ := FindTable(text, label, oneWord)
	if len(t.Body) < o.rows && o.followed && !t.followed {
		return errCutShort
	}
	*o = TableShape{len(t.Body), t.followed || o.followed}
	return nil
}

// Entries returns each entry's values by label, without their units. A pair of
// numbers reads "1/2".
func (t Table) Entries() ([]map[string]string, error) {
	if len(t.Body) == 0 || len(t.Body)%len(t.Header) != 0 {
		return nil, errCutShort
	}
	var entries []map[string]string
	for rows := range slices.Chunk(t.Body, len(t.Header)) {
		entry := map[string]string{}
		for i, row := range rows {
			if len(row) != len(t.Header[i]) {
				return nil, fmt.Errorf("the row %q does not fit the table's header", strings.Join(row, "|"))
			}
			for j, cell := range row {
				cell = pairPattern.ReplaceAllString(unitPattern.ReplaceAllString(cell, "$1"), "$1/$2")
				Zip(entry, strings.Fields(t.Header[i][j]), strings.Fields(cell))
			}
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

var (
	unitPattern = regexp.MustCompile(`(\d) ?(?:(?:MiB|MB|W)\b|%)`)
	pairPattern = regexp.MustCompile(`(\d) */ *(\d)`)
)

// Zip gives each label its word. Words to spare belong to a name, else to the
// last label. Labels to spare get nothing.
func Zip(entry map[string]string, labels, words []string) {
	for i, label := range labels {
		if len(words) == 0 {
			return
		}
		n := 1
		if rest := len(labels) - i - 1; rest == 0 || label == "Name" {
			n = max(len(words)-rest, 1)
		}
		entry[label], words = strings.Join(words[:n], " "), words[n:]
	}
}

// InOrder sorts the devices that a tool has listed, and refuses a list that is
// empty or has an index twice.
func InOrder(all []Reading) ([]Reading, error) {
	if len(all) == 0 {
		return nil, errors.New("no device is listed")
	}
	slices.SortFunc(all, ByIndex)
	for i := 1; i < len(all); i++ {
		if all[i].Index == all[i-1].Index {
			return nil, fmt.Errorf("device %d is listed twice", all[i].Index)
		}
	}
	return all, nil
}
