package model

import (
	"cmp"
	"slices"

	"github.com/rankcoord/rankcoord/api"
)

// GenerationEvent returns the event of a head's generation, if that is still kept.
func (s *State) GenerationEvent(head *Head) (event api.Event, kept bool) {
	at, kept := slices.BinarySearchFunc(s.Events, head.Event, func(e api.Event, sequence int64) int { return cmp.Compare(e.Sequence, sequence) })
	if kept {
		event = s.Events[at]
	}
	return event, kept
}

// Describe returns a job's status, with the timing of its latest generation.
func (s *State) Describe(job *Job) api.Job {
	head := s.Heads[job.Spec.Name]
	status := job.Describe(head)
	if status.Generation > 0 {
		event, _ := s.GenerationEvent(head)
		status.Timing = event.Timing
	}
	return status
}
