package main

import (
	"errors"
	"os"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/launcher"
	"github.com/rankcoord/rankcoord/launcher/filetimer"
	"github.com/rankcoord/rankcoord/launcher/watch"
)

// watch has the workers watched for hangs, until stop is called. They can run without that.
func (s *supervision) watch(hangTimeout api.HangTimeout) (stop func()) {
	stopTimer := s.serveFileTimer()
	watcher, err := watch.New(hangTimeout, s.Logger)
	if err != nil {
		if hangTimeout != "" || !errors.Is(err, errors.ErrUnsupported) {
			s.Logger.Warn("hangs will go unnoticed", "cause", err)
		}
		return stopTimer
	}
	s.Watcher, s.Answerers[model.TopicStacks], s.Answerers[model.TopicGroups] = watcher, watcher.Stacks, watcher.Groups
	s.addVariable(func(a api.Assignment) string { return watcher.Variable(a.LocalRank) })
	start := s.Start
	s.Start = func(assignments []api.Assignment) (launcher.Workers, error) {
		started := watcher.Begin(assignments)
		workers, err := start(assignments)
		if err == nil {
			started(workers.(watch.Processes))
		}
		return workers, err
	}
	return func() {
		watcher.Close()
		stopTimer()
	}
}

func (s *supervision) serveFileTimer() (stop func()) {
	if os.Getenv(filetimer.EnableVariable) != "1" {
		return func() {}
	}
	timer, err := filetimer.Serve(os.Getenv(filetimer.FileVariable), s.Logger)
	if err != nil {
		s.Logger.Warn("the workers have no file timer", "cause", err)
		return func() {}
	}
	if os.Getenv(filetimer.FileVariable) == "" {
		s.addVariable(func(api.Assignment) string { return filetimer.FileVariable + "=" + timer.Path() })
	}
	return timer.Close
}

// addVariable adds an entry to each worker's environment.
func (s *supervision) addVariable(entry func(api.Assignment) string) {
	environ := s.starter.Environ
	s.starter.Environ = func(a api.Assignment) []string { return append(environ(a), entry(a)) }
}
