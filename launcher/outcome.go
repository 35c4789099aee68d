package launcher

import (
	"cmp"
	"fmt"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

// explainWithin is how long a command whose generation has ended waits to be told why.
const explainWithin = time.Second

// outcome reports whether the supervisor's part in its job is over, and with what result. It changes nothing.
func (s *supervisor) outcome() (over bool, result error) {
	switch {
	case s.ending:
		return true, s.result
	case s.refusal() != nil:
		return true, s.refusal()
	case due(s.giveUpAt()), s.host.down && s.current.working() && s.current.paused():
		return true, failed(fmt.Sprintf("gave up on job %s: this node is out of touch with it, and another may have its ranks", s.job.Name), nil)
	case s.aloneAndUnfit():
		return true, s.unfitError()
	case s.Once && s.last() != nil:
		return s.commandOutcome()
	}
	if over, result := s.jobOutcome(); over {
		return true, result
	}
	if s.host.lost != nil && !s.current.working() {
		return s.outcomeWithoutHost()
	}
	if due(s.wait.until) {
		return true, s.timeOut()
	}
	return false, nil
}

// jobOutcome is the result that the job's own end, or the agent's refusal, brings.
func (s *supervisor) jobOutcome() (over bool, result error) {
	job, refusal := &s.job, s.agentErr
	if refusal == nil && s.view.Error != nil {
		refusal = s.view.Error
	} else if s.reached {
		refusal = nil // an agent that has answered once is waited for, whatever is wrong
	}
	switch code := api.CodeOf(refusal); {
	case job.State.Over() && s.uid == "":
		return true, failed(fmt.Sprintf("job %s has already %s, so nothing was run: %s; delete it and submit it again", job.Name, job.State, job.Reason), nil)
	case job.State == api.Succeeded:
		return true, nil
	case job.State == api.Failed:
		return true, failed(fmt.Sprintf("job %s failed: %s", job.Name, job.Reason), s.failure())
	case code == api.CodeGone:
		return true, failed(fmt.Sprintf("job %s was deleted or replaced: %v", job.Name, refusal), s.failure())
	case refusal == nil, code == api.CodeWaiting:
		return false, nil
	default:
		return s.NoWait || !api.Temporary(refusal) && code != api.CodeNotFound, refusal
	}
}

// commandOutcome is the result of a supervisor that has started its only generation.
func (s *supervisor) commandOutcome() (over bool, result error) {
	g := s.last()
	switch own := g.failure(); {
	case g.alive():
		return false, nil
	case own != nil:
		return true, &Error{Status: exitStatus(own.Status), Message: api.Failure{Exit: *own, Node: s.view.Node}.String()}
	case g.succeeded():
		return true, nil
	}
	why := g.why
	switch f := s.job.Failure; {
	case s.view.Error != nil && s.view.Error.Code == api.CodeGone:
		why = s.view.Error.Message
	case f != nil && f.Generation == g.number:
		why = f.String()
	case why == "" && s.job.Generation <= g.number && !due(s.explainBy()):
		return false, nil
	}
	return true, failed(fmt.Sprintf("stopped the command, because generation %d of job %s has ended: %s",
		g.number, s.job.Name, cmp.Or(why, "`coordctl events "+s.job.Name+"` says why")), nil)
}

// explainBy is when a command that has been stopped ends without the reason, or zero.
func (s *supervisor) explainBy() time.Time {
	if g := s.last(); s.Once && g != nil && g.gone {
		return g.revokedAt.Add(explainWithin)
	}
	return time.Time{}
}

// outcomeWithoutHost is the result of a launcher that has lost its host and has no work left.
func (s *supervisor) outcomeWithoutHost() (over bool, result error) {
	switch {
	case s.last().succeeded() && s.failure() == nil:
		// A host that is only silent may be back, and would take a node that had left for lost.
		delivered := s.acked >= s.last().finishedAt && !s.view.Undelivered
		return s.host.down || delivered || due(s.wait.until), nil
	case s.job.Generation == 0:
		return true, failed(fmt.Sprintf("%v\nthe job had not formed: %s", s.host.lost, s.describeWait()), nil)
	default:
		return true, failed(s.host.lost.Error(), s.failure())
	}
}

// timeOut is the result of a wait that has lasted too long.
func (s *supervisor) timeOut() error {
	if s.launch == nil {
		return fmt.Errorf("gave up after %v: %s", s.Timeout, s.situation())
	}
	cause := s.describeWait()
	switch {
	case s.host.away && s.last().succeeded():
		cause = fmt.Sprintf("this node's workers succeeded, but the coordinator at %s could not be told: %s", s.launch.Address, s.view.Outage.Cause)
	case s.host.away:
		cause = fmt.Sprintf("cannot reach the coordinator at %s: %s", s.launch.Address, s.view.Outage.Cause)
	case s.view.Node == "":
		cause = fmt.Sprintf("could not register with the coordinator at %s: %s", s.launch.Address, cmp.Or(s.view.Outage, &api.Outage{Cause: "it has not answered"}).Cause)
	}
	return failed(fmt.Sprintf("gave up on job %s at the join timeout of %v (--rdzv-conf join_timeout=SECONDS changes it): %s",
		s.job.Name, s.Timeout, cause), s.failure())
}

// failure is the earliest error of the generation that ran last, as far as is known here.
func (s *supervisor) failure() *api.Failure {
	own := cmp.Or(s.last(), &generation{})
	if f := s.job.Failure; f != nil && f.Generation >= max(s.job.Generation, own.number) {
		return f
	}
	if exit := own.failure(); exit != nil && own.number >= s.job.Generation {
		return &api.Failure{Exit: *exit, Node: s.view.Node}
	}
	return nil
}
