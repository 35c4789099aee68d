package launcher

import (
	"reflect"

	"github.com/rankcoord/rankcoord/api"
)

// prepare tells the standbys what may come: whether another generation can, and on a spare what its workers will import.
func (s *supervisor) prepare() {
	// Between generations the job may have spent its last restart or spare on the one that the standbys are for.
	if running := s.current.working() && s.job.State == api.Running && s.job.Generation == s.current.number; running {
		s.Standbys.Want(canGoOn(&s.job))
	} else if s.ending || s.last() == nil {
		s.Standbys.Want(!s.ending)
	}
	if f := s.view.Forecast; f != nil && s.Standbys != nil && s.last() == nil && !reflect.DeepEqual(f, s.forecast) {
		s.forecast = f
		if likely, err := s.fit(f.Assignments); err == nil {
			s.Standbys.Learn(f.Lesson, likely)
		}
	}
}

// canGoOn reports whether a fault, or a node's arrival, could give a job another generation.
func canGoOn(job *api.Job) bool {
	spec := &job.Spec
	fewest, most := spec.Size()
	return spec.MaxRestarts == nil || job.Restarts < *spec.MaxRestarts || fewest < most || len(job.Spares) > 0
}
