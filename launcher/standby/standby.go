// Package standby keeps a successor waiting for each of a node's Python workers,
// with its libraries imported, so that the next generation starts warm.
//
// A standby is the worker's own command, held by the hook before its script. The
// worker writes its imports in a Journal, which the standby follows. On release the
// standby gets the new worker's streams and variables. It then either hides what it
// has imported until the script asks for it, or starts over in a fresh interpreter.
// Nothing is forked, so each worker has its own seeds, hash seed and threads.
//
// A warm start must look like a cold one to the script. Beside the differences that
// docs/restarts.md lists, these remain:
//
//   - A library that loads more of itself on first use is taken to depend on variables
//     and code alone, not on the calls that came before.
//   - A change goes unnoticed in a file that only machine code reads.
//   - Python's own modules may be in sys.modules before the script imports them.
//   - Under python -m, a library that notes sys.argv[0] as it is imported gets "-m".
package standby

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/launcher/proctree"
)

// Crew is one standby for each worker of a node.
type Crew struct {
	tree     *proctree.Tree
	commands []proctree.Command
	controls []*os.File
	// Journals has each standby's, which it keeps as a worker.
	Journals []*Journal
}

// Start runs commands, which must have the hook, as standbys at idle priority. Each follows
// one of records, and stops short of any import that reads one of the unknown variables.
func Start(commands []proctree.Command, records []*Journal, unknown []string) (_ *Crew, err error) {
	c := &Crew{commands: commands}
	defer func() {
		if err != nil {
			c.close()
		}
	}()
	held := slices.Clone(commands)
	for i := range held {
		journal, err := NewJournal("")
		if err != nil {
			return nil, err
		}
		c.Journals = append(c.Journals, journal)
		ours, theirs, err := socketPair()
		if err != nil {
			return nil, err
		}
		defer theirs.Close()
		c.controls, held[i].Extra = append(c.controls, ours), theirs
		held[i].Env = journal.Attach(held[i].Env, records[i].file.Name(), strings.Join(unknown, ","))
	}
	if c.tree, err = proctree.Start(held, ""); err != nil {
		return nil, err
	}
	for _, pid := range c.tree.PIDs() {
		demote(pid)
	}
	return c, nil
}

// PIDs returns the standbys' process ids.
func (c *Crew) PIDs() []int { return c.tree.PIDs() }

// ErrEnded says that a standby is no longer there.
var ErrEnded = errors.New("a standby has ended")

// Err returns ErrEnded, with what is known of the cause, once that is so. The crew is then of no use.
func (c *Crew) Err() error {
	select {
	case exit := <-c.tree.Exits():
		return fmt.Errorf("%w with status %d", ErrEnded, exit.Status)
	default:
		return nil
	}
}

// Release makes the standbys the processes that commands would have started, and
// returns their tree, which removes scratch in the end. If it fails, the crew is to be dismissed.
func (c *Crew) Release(commands []proctree.Command, scratch string) (*proctree.Tree, error) {
	if err := c.Err(); err != nil {
		return nil, err
	}
	if len(commands) != len(c.commands) {
		return nil, fmt.Errorf("there were standbys for %d workers, and now there are %d", len(c.commands), len(commands))
	}
	changes := make([][]string, len(commands))
	for i, command := range commands {
		var err error
		if changes[i], err = difference(c.commands[i], command); err != nil {
			return nil, err
		}
	}
	for _, pid := range c.tree.PIDs() {
		if err := promote(pid); err != nil {
			return nil, err
		}
	}
	// A standby runs its script only once it has had a last byte, so that one that cannot be reached holds back all.
	for i, command := range commands {
		if err := send(c.controls[i], changes[i], command.Stdout, command.Stderr); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrEnded, err)
		}
	}
	c.tree.RemoveAfterwards(scratch)
	for _, control := range c.controls {
		_, _ = control.Write([]byte{0}) // if it has just died, its exit is reported as a worker's
		control.Close()
	}
	return c.tree, nil
}

// Dismiss kills standbys that have not been released, and returns once they are gone.
func (c *Crew) Dismiss() {
	for _, pid := range c.tree.PIDs() {
		_ = promote(pid) // even dying takes a turn on a CPU
	}
	c.tree.Kill()
	<-c.tree.Done()
	c.close()
}

func (c *Crew) close() {
	for _, control := range c.controls {
		control.Close()
	}
	Close(c.Journals)
}
