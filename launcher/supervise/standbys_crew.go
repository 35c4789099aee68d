package supervise

import (
	"errors"
	"os"
	"strings"

	"github.com/rankcoord/rankcoord/launcher/proctree"
	"github.com/rankcoord/rankcoord/launcher/standby"
)

// hire starts a standby for each of the next assignments, if there is memory for them twice over.
func (b *Standbys) hire() {
	var need int64
	for _, record := range b.records {
		need += interpreterMemory + record.Memory
	}
	if headroom(os.DirFS("/")) < 2*need {
		b.say("no standbys are started while memory is short, so the next start may be cold")
		return
	}
	commands, err := b.commands()
	if err == nil {
		b.crew, err = standby.Start(commands, b.records, b.unknown)
	}
	for _, p := range b.early {
		p.writer.Close()
	}
	if err != nil {
		b.say("the next start will be cold, since standbys cannot be started: " + err.Error())
		b.dismiss()
		b.lost = true
	}
}

// check gives the crew up if one has died or memory has run short, and says when it is ready.
func (b *Standbys) check() {
	err := b.crew.Err()
	if err == nil && headroom(os.DirFS("/")) < 0 {
		err = errors.New("the standbys were stopped, since memory has run short")
	}
	if err != nil {
		b.say("the next start will be cold: " + err.Error())
		b.dismiss()
		b.lost = true
		return
	}
	for i, journal := range b.crew.Journals {
		if journal.Ready < strings.Count(b.records[i].Record, "\n") {
			return
		}
	}
	b.say(readyMessage)
}

func (b *Standbys) commands() ([]proctree.Command, error) {
	cpus, err := b.s.Binding.cpus(b.next)
	if err != nil {
		return nil, err
	}
	commands := make([]proctree.Command, len(b.next))
	for i, a := range b.next {
		c := b.s.command(a, os.DevNull)
		for _, stream := range []Streams{Stdout, Stderr} {
			// Libraries ask whether they write to a terminal while they are imported.
			p, err := newTerminal(nil, nil, b.s.terminalOf(a, stream))
			if err != nil {
				return nil, err
			}
			b.early = append(b.early, p)
		}
		c.CPUs, c.Stdout, c.Stderr = cpus[i], b.early[2*i].writer, b.early[2*i+1].writer
		commands[i] = c
	}
	return commands, nil
}

// handOverOutput passes on what machine code has printed while it was loaded. The hook holds back the rest itself.
func (b *Standbys) handOverOutput(commands []proctree.Command) {
	for i, c := range commands {
		for j, stream := range []*os.File{c.Stdout, c.Stderr} {
			_, _ = stream.Write(b.early[2*i+j].recent().text)
		}
	}
	b.early = nil // each ends when its standby takes the worker's stream
}

func (b *Standbys) dismiss() {
	if b.crew != nil {
		b.crew.Dismiss()
	}
	b.crew, b.early = nil, nil
}
