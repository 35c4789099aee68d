package supervise

import (
	"crypto/sha256"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/launcher/hook"
	"github.com/rankcoord/rankcoord/launcher/proctree"
	"github.com/rankcoord/rankcoord/launcher/standby"
)

const (
	// tendPeriod is how often the journals and the free memory are read.
	tendPeriod = 500 * time.Millisecond
	// underWayAfter is how long the workers must have imported nothing before their standbys start.
	underWayAfter = time.Second
	// interpreterMemory is what a standby takes before it imports any library.
	interpreterMemory = 16 << 20

	readyMessage = "standbys are ready for the next generation"
)

// Standbys keeps a Starter's next workers waiting. A nil one keeps none. Any goroutine may call its methods.
type Standbys struct {
	s       *Starter
	logger  *slog.Logger
	lessons chan api.Lesson
	closed  chan struct{}

	mu     sync.Mutex
	wanted bool
	// next is the best guess at the next assignments, and unknown the variables that it cannot get right.
	next    []api.Assignment
	unknown []string
	// records are what the standbys follow, by local rank: the workers' journals, or on a spare copies of rank 0's.
	records []*standby.Journal
	grewAt  time.Time
	// onSpare is set while the records are copies of rank 0's.
	// taught is the latest record that this node, having rank 0, has sent to the spares.
	onSpare bool
	taught  string

	crew *standby.Crew
	// early takes what the crew prints before its release.
	early []*pipe
	// lost is set once a crew has been given up. There is no other until the next generation.
	lost bool
	said map[string]bool
}

// KeepStandbys makes Start use standbys, if the workers' command can have any. The caller closes the result.
func (s *Starter) KeepStandbys(logger *slog.Logger) *Standbys {
	if !hook.Available() || s.Direct {
		return nil
	}
	if !standby.Fits(s.Path) {
		starts := 0
		s.beforeStart = func() {
			if starts++; starts == 2 { // the first start is cold for any command
				logger.Info("starting cold: only a command that is Python itself can have standbys; --warm off silences this", "command", s.Path)
			}
		}
		return nil
	}
	s.standbys = &Standbys{s: s, logger: logger, lessons: make(chan api.Lesson, 1), closed: make(chan struct{}), said: map[string]bool{}}
	go s.standbys.run()
	return s.standbys
}

// Want says whether the job can have another generation. Until it can, there are no standbys.
func (b *Standbys) Want(wanted bool) {
	if b != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.wanted = wanted
	}
}

// Lessons delivers what rank 0 has imported, if it runs here, each time that it has settled.
func (b *Standbys) Lessons() <-chan api.Lesson {
	if b == nil {
		return nil
	}
	return b.lessons
}

// Learn prepares a node that has never had workers for the assignments that it is likely to get.
func (b *Standbys) Learn(lesson api.Lesson, likely []api.Assignment) {
	if b == nil || lesson.Command != b.command() {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.records) > 0 && !b.onSpare {
		return
	}
	if len(b.records) > 0 && len(b.next) == len(likely) {
		b.read()
		if more, continues := strings.CutPrefix(lesson.Record, b.records[0].Record); continues {
			_ = b.records[0].Append(more)
			return
		}
		if strings.HasPrefix(b.records[0].Record, lesson.Record) {
			return
		}
	}
	if record, err := standby.NewJournal(lesson.Record); err == nil {
		b.dismiss()
		b.follow(slices.Repeat([]*standby.Journal{record}, len(likely)), likely)
		b.onSpare, b.unknown = true, slices.Concat(standby.PerGeneration, standby.PerSeat)
	}
}

// Close ends the standbys.
func (b *Standbys) Close() {
	if b != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		close(b.closed)
		b.read()
		b.dismiss()
		b.follow(nil, nil)
	}
}

// command is a digest of the workers' command line. A lesson shows that the hook can hold the command
// that it was learnt from, and says nothing of any other, so a spare takes only one with its own digest.
func (b *Standbys) command() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", b.s.Args)))
}

func (b *Standbys) follow(records []*standby.Journal, next []api.Assignment) {
	standby.Close(b.records)
	b.records, b.next, b.unknown, b.onSpare, b.lost = records, next, standby.PerGeneration, false, false
}

// start runs a generation's commands, from the standbys if it can.
func (b *Standbys) start(g *Group, commands []proctree.Command, assignments []api.Assignment) (err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.read()
	clear(b.said)
	if crew := b.crew; crew != nil {
		if g.tree, err = crew.Release(commands, g.files.scratch); err == nil {
			b.handOverOutput(commands)
			b.crew = nil
			b.follow(crew.Journals, assignments)
			g.warm = func() bool { return b.stayedWarm(crew.Journals) }
			return nil
		}
		b.say(standby.ColdStart + err.Error())
		b.dismiss()
	}
	b.follow(nil, assignments)
	for i := range commands {
		journal, err := standby.NewJournal("")
		if err != nil {
			return err
		}
		b.records, commands[i].Env = append(b.records, journal), journal.Attach(commands[i].Env)
	}
	g.tree, err = proctree.Start(commands, g.files.scratch)
	return err
}

func (b *Standbys) stayedWarm(journals []*standby.Journal) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.read()
	return !slices.ContainsFunc(journals, func(j *standby.Journal) bool { return j.Cold })
}

func (b *Standbys) run() {
	ticker := time.NewTicker(tendPeriod)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			b.tend()
		case <-b.closed:
			return
		}
	}
}

func (b *Standbys) tend() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.read()
	// A record also shows that the hook works for this command, and so would hold a standby.
	if len(b.records) == 0 || slices.ContainsFunc(b.records, func(j *standby.Journal) bool { return j.Memory == 0 }) {
		return
	}
	settled := time.Since(b.grewAt) >= underWayAfter
	if settled {
		b.teach()
	}
	switch {
	case !b.wanted:
		b.dismiss()
	case b.crew != nil:
		b.check()
	case settled && !b.lost:
		b.hire()
	}
}

// read takes in what is new in the journals.
func (b *Standbys) read() {
	var news standby.News
	for _, record := range b.records {
		record.Read(&news)
	}
	if news.Imports {
		b.grewAt = time.Now()
	}
	if b.crew != nil {
		for _, journal := range b.crew.Journals {
			journal.Read(&news)
		}
	}
	for _, message := range news.Messages {
		if b.wanted || strings.HasPrefix(message, standby.ColdStart) {
			b.say(message)
		}
	}
}

// say tells the user once in a generation, however many workers have the same to say.
func (b *Standbys) say(message string) {
	if !b.said[message] {
		b.said[message] = true
		b.logger.Info(message)
	}
}

func (b *Standbys) teach() {
	if record := b.records[0].Record; !b.onSpare && b.next[0].Rank == 0 && b.wanted && record != b.taught && len(record) <= api.MaxLessonBytes {
		select {
		case b.lessons <- api.Lesson{Command: b.command(), Record: record}:
			b.taught = record
		default:
		}
	}
}
