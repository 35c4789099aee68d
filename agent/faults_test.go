package agent

import (
	"testing"

	"github.com/rankcoord/rankcoord/internal/model"
)

func TestALauncherThatTakesASuffixPassesOffNoInheritedFaultAsItsOwn(t *testing.T) {
	n, _ := start(t, "", "boot")
	r := newReporter(n, model.Offer{Name: "a", Launcher: &model.Launcher{}})
	r.inherited = map[string]string{"GPU-0": "Xid 79"}
	n.cfg.Prober.SetFaults(map[string]string{"GPU-0": "Xid 79", "GPU-1": "ECC"})
	r.rename("a-2")
	r.rename("a-3")
	if own := r.ownFaults(); len(own) != 1 || own["GPU-1"] == "" || r.template.Machine() != "a" {
		t.Errorf("it would store %v under the name %s", own, r.template.Machine())
	}
}
