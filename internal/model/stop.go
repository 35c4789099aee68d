package model

import (
	"slices"
	"unicode"

	"github.com/rankcoord/rankcoord/api"
)

// Stop asks for the end of the current generation.
type Stop struct {
	// Failure is nil for a restart that a user asked for, and for a planned move. Its Node is left to the leader.
	Failure *api.Failure `json:"failure,omitempty"`
	// Log is the Failure's, which is kept apart so that it stays out of the head.
	Log string `json:"log,omitempty"`
	// Alike has the lowest and the highest of the ranks that have failed in the same way, if several have.
	Alike []int `json:"alike,omitempty"`
	// Leaving is set for a planned move, to a rank whose supervisor has been told to stop.
	Leaving *int `json:"leaving,omitempty"`
}

// AdmitsSuccess reports whether a rank's exit with status 0 counts. s may be nil.
//
// After a restart or a planned move none does: a worker that exits 0 on being stopped
// has not finished its work. Nor can the rank that is blamed take its failure back.
func (s *Stop) AdmitsSuccess(rank int) bool {
	return s == nil || s.Failure != nil && s.Failure.Rank != rank
}

// With returns what a Stop, which may be nil, becomes with a further failure. It is s itself if that is no news.
func (s *Stop) With(exit api.Exit) *Stop {
	if s != nil && s.Failure == nil {
		return s
	}
	next := s
	if s == nil || exit.Precedes(s.Failure.Exit) {
		if exit.Leaving {
			return &Stop{Leaving: &exit.Rank}
		}
		next = &Stop{Failure: &api.Failure{Exit: exit}, Log: exit.Log}
		next.Failure.Log = ""
	}
	if s == nil || exit.PeerLost || exit.Leaving || SymptomOf(exit) != SymptomOf(s.Failure.Exit) {
		return next
	}
	ranks := append([]int{s.Failure.Rank, exit.Rank}, s.Alike...)
	if span := []int{slices.Min(ranks), slices.Max(ranks)}; span[0] != span[1] && !slices.Equal(span, next.Alike) {
		next = &Stop{Failure: next.Failure, Log: next.Log, Alike: span}
	}
	return next
}

// Symptom is what two failures with one cause have in common.
type Symptom struct {
	Status int `json:"status"`
	// Line is the start of the last line of output, without the numbers, in which ranks differ.
	Line string `json:"line,omitempty"`
}

// SymptomOf returns the Symptom of a failure.
func SymptomOf(exit api.Exit) Symptom {
	const longest = 200
	line := slices.DeleteFunc([]rune(exit.LastLine()), unicode.IsDigit)
	return Symptom{Status: exit.Status, Line: string(line[:min(len(line), longest)])}
}
