package tcpstore

import "strings"

// A second init_process_group, after a destroy or in a worker's next script, uses
// the keys of the first again, and would read the addresses of a group that is
// gone. So the keys of process groups are kept in rounds, one for each such
// init. All other keys last for the generation.
//
// The protocol does not say which init a connection is for. Nor can connections
// be counted, since a worker may spawn any number of ranks, or be told apart by
// process id, since containers repeat those. But a new round has two sure signs:
//
//   - A rank arrives after a rank of the newest round has left. A group
//     cannot still be forming once one of its ranks is done with it.
//   - A rank's first act is to set a backend's key that the newest round has.
//     Each is set only once. This covers ranks that keep their old connections.
//
// The first rank to show either begins the round, and the others find it new.

// arrivalKey is the counter to which a client adds as it connects, if it is a rank.
const arrivalKey = "init/"

// round is the keys of one init_process_group, and of the groups made after it.
type round struct {
	*table
	members int
	// left is set once a rank has closed its connection.
	left bool
}

// membership is a client's place in the rounds.
type membership struct {
	// round is nil until the client uses a process group's key.
	round  *round
	isRank bool
	// tooLate is a round that a rank had left before this one arrived.
	tooLate *round
}

// isBackendKey knows a key by the device that PyTorch names in its prefix.
func isBackendKey(key string) bool {
	return strings.Contains(key, "//cpu//") || strings.Contains(key, "//cuda//")
}

// tableFor returns the table in which a client's request finds a key.
func (s *store) tableFor(c *client, o op, key string) *table {
	if !strings.HasPrefix(key, "/default_pg/") && !isBackendKey(key) {
		if o == opAdd && key == arrivalKey {
			s.arrive(c)
		}
		return s.shared
	}
	if c.round == nil {
		if old := s.newest; c.tooLate == old || o == opSet && isBackendKey(key) && old.has(key) {
			s.newest = &round{table: newTable(s.budget)}
			s.forgetIfOver(old)
		}
		c.round, c.tooLate = s.newest, nil
		c.round.members++
	}
	return c.round.table
}

func (s *store) arrive(c *client) {
	if c.isRank = true; s.newest.left {
		c.tooLate = s.newest
	}
}

// leave forgets a client whose connection has closed.
func (s *store) leave(c *client) {
	c.stopWaiting()
	if r := c.round; r != nil {
		r.members--
		r.left = r.left || c.isRank
		s.forgetIfOver(r)
	}
}

func (s *store) forgetIfOver(r *round) {
	if r.members == 0 && r != s.newest {
		r.memory.settle()
		r.table = nil
	}
}
