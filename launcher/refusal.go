package launcher

import (
	"fmt"
	"strings"

	"github.com/rankcoord/rankcoord/internal/model"
)

// statusRefused is the exit status for bad usage.
const statusRefused = 2

// refusal says why a launcher that has had no ranks does not belong in its job,
// or is nil if it does. As a spare it would exit 0 although its command had never run.
func (s *supervisor) refusal() error {
	self, job := s.launch, &s.job
	if self == nil || s.last() != nil {
		return nil
	}
	_, most := job.Spec.Size()
	var problem, remedy string
	switch fits := (&model.Launcher{Command: self.Command, Anonymous: self.Anonymous}).Fits(job); {
	case !fits && self.Anonymous:
		problem = "its launchers run another command"
		remedy = "give each job its own --rdzv-id or port; if this is one job whose arguments differ by node, give all of its launchers one --rdzv-id, or each a --node-rank"
	case !fits:
		problem = "this launcher would be a spare, and its members run another command"
		remedy = "give each job its own --rdzv-id, or give a spare the members' command"
	case most == 1 && s.view.Node != "" && s.view.Node != self.Node:
		problem = "it has one node, and is already running on " + self.Node
		remedy = "give each run its own --rdzv-id, or use --standalone"
	default:
		return nil
	}
	if len(job.Commands) == 0 && !job.State.Over() {
		return nil // the other launcher's command is on its way
	}
	if s.view.Node == "" && !job.State.Over() && s.host.lost == nil {
		return nil // it registers first, so that the host can tell whom it has turned away
	}
	var message strings.Builder
	fmt.Fprintf(&message, "cannot join job %s at %s: %s\n", job.Name, self.Address, problem)
	for _, theirs := range job.Commands {
		fmt.Fprintf(&message, "    the job's:  %s\n", theirs.Line)
	}
	fmt.Fprintf(&message, "    this one's: %s\n%s", self.Command.Line, remedy)
	return &Error{Status: statusRefused, Message: message.String()}
}
