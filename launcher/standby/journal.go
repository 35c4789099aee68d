package standby

import (
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/rankcoord/rankcoord/internal/install"
	"github.com/rankcoord/rankcoord/internal/workerenv"
)

const (
	// variable tells standby.py where its journal is, and gives a standby its orders.
	variable = "COORD_HOOK_STANDBY"
	// mostRead bounds what is read of a journal.
	mostRead = 4 << 20
)

// Journal is a file in memory that one worker adds lines to. Each starts with a word:
//
//	import BYTES ENTRY     a library was imported, and took so much memory
//	withheld BYTES ENTRY   the same, but a standby must not do it
//	ready N                a standby has dealt with so many of those
//	note TEXT              why standbys import less than they might
//	cold TEXT              why a standby has given up what it imported
//
// Only the hook reads an ENTRY.
type Journal struct {
	file   *os.File
	offset int64

	// Record is the lines that a standby follows, and Memory what it will need for them.
	Record string
	Memory int64
	// Ready counts the lines of a record that the process has dealt with as a standby.
	Ready int
	// Cold is set once the process has given up what it imported ahead.
	Cold bool
}

// NewJournal returns a journal that starts with some lines.
func NewJournal(lines string) (*Journal, error) {
	file, err := install.MemoryFile("journal")
	if err != nil {
		return nil, err
	}
	j := &Journal{file: file}
	return j, j.Append(lines)
}

// Append adds lines that another node's worker wrote.
func (j *Journal) Append(lines string) error {
	_, err := j.file.WriteString(lines)
	return err
}

// Attach returns env with what makes a worker keep this journal.
func (j *Journal) Attach(env []string, orders ...string) []string {
	return workerenv.Set(env, variable, strings.Join(append([]string{j.file.Name()}, orders...), " "))
}

// News is what a journal has gained.
type News struct {
	// Imports is set if a Record has grown.
	Imports bool
	// Messages are for the user.
	Messages []string
}

// Read brings the journal's fields up to date, and adds to news.
func (j *Journal) Read(news *News) {
	text, _ := io.ReadAll(io.NewSectionReader(j.file, j.offset, mostRead-j.offset))
	for line := range strings.Lines(string(text)) {
		whole, ended := strings.CutSuffix(line, "\n")
		if !ended {
			break
		}
		j.offset += int64(len(line))
		switch word, rest, _ := strings.Cut(whole, " "); word {
		case "import":
			size, _, _ := strings.Cut(rest, " ")
			bytes, _ := strconv.ParseInt(size, 10, 64)
			j.Memory += max(bytes, 1)
			fallthrough
		case "withheld":
			j.Record, news.Imports = j.Record+line, true
		case "ready":
			j.Ready, _ = strconv.Atoi(rest)
		case "cold":
			j.Cold, news.Messages = true, append(news.Messages, ColdStart+rest)
		case "note":
			news.Messages = append(news.Messages, rest)
		}
	}
}

// ColdStart begins the message that says why standbys were of no use.
const ColdStart = "starting cold: "

// Close frees journals.
func Close(journals []*Journal) {
	for _, j := range journals {
		j.file.Close()
	}
}
