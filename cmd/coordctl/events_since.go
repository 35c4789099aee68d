package main

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/document"
)

// moment is the value of --since.
type moment struct{ at time.Time }

func (m *moment) Set(text string) (err error) {
	m.at, err = parseMoment(text, time.Now())
	return err
}

func (m *moment) String() string { return "" }

func (m *moment) Type() string { return "time" }

// keep leaves out the events that came before the moment.
func (m moment) keep(events []api.Event) []api.Event {
	return slices.DeleteFunc(slices.Clone(events), func(e api.Event) bool { return e.Time.Before(m.at) })
}

// parseMoment reads a duration before now, or a time, which is in now's zone unless it has one. A time of day is the latest such.
func parseMoment(text string, now time.Time) (time.Time, error) {
	if ago, err := document.ParseDuration(text); err == nil {
		return now.Add(-ago), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return at, nil
		}
	}
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		if clock, err := time.Parse(layout, text); err == nil {
			at := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, now.Location())
			if at.After(now) {
				at = at.AddDate(0, 0, -1)
			}
			return at, nil
		}
	}
	return time.Time{}, errors.New("it must be a duration such as 10m or 48h, or a time such as 14:30, 2025-03-01 or 2025-03-01T14:30:00Z")
}
