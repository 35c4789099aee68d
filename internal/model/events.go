package model

import "slices"

const (
	// EventsKept is how many of the latest events stay, whatever they are about.
	EventsKept = 2000
	// eventsKeptEach is how many of its own a job keeps beyond those, however busy the others are.
	eventsKeptEach = 100
)

// LatestEvent returns the sequence number of the latest event, or 0.
func (s *State) LatestEvent() int64 {
	if len(s.Events) == 0 {
		return 0
	}
	return s.Events[len(s.Events)-1].Sequence
}

// OldEvents returns the sequence numbers of the events that need no longer be
// kept. The nodes' events, which name no job, are kept as if they were one job's.
func (s *State) OldEvents() (sequences []int64) {
	later := map[string]int{} // by job uid
	for i, event := range slices.Backward(s.Events) {
		job := s.Jobs[event.Job]
		current := event.Job == "" || job != nil && job.UID == event.UID
		if later[event.UID]++; i < len(s.Events)-EventsKept && (!current || later[event.UID] > eventsKeptEach) {
			sequences = append(sequences, event.Sequence)
		}
	}
	return sequences
}
