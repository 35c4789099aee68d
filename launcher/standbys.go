package launcher

import (
	"reflect"

	"github.com/rankcoord/rankcoord/api"
)

// prepare tells the standbys what may come: whether another generation can, and on a spare what its workers will import.
func (s *supervisor) prepare() {
	s.Standbys.Want(!s.ending && s.stoppedBy == 0 && (s.last() == nil || canGoOn(&s.job)))
	if f := s.view.Forecast; f != nil && s.Standbys != nil && s.last() == nil && !reflect.DeepEqual(f, s.forecast) {
		s.forecast = f
		if likely, err := s.fit(f.Assignments); err == nil {
			s.Standbys.Learn(f.Lesson, likely)
		}
	}
}

func (cfg *Config) fit(assignments []api.Assignment) ([]api.Assignment, error) {
	if cfg.Fit == nil {
		return assignments, nil
	}
	return cfg.Fit(assignments)
}

// canGoOn reports whether a fault, or a node's arrival, could give a job another generation.
func canGoOn(job *api.Job) bool {
	spec := &job.Spec
	fewest, most := spec.Size()
	return spec.MaxRestarts == nil || job.Restarts < *spec.MaxRestarts || fewest < most || len(job.Spares) > 0
}
