package model

import (
	"fmt"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/probe/device"
)

// CheckFramework refuses a world of several workers that could never form its framework's group.
func CheckFramework(framework api.Framework, kind device.Kind, workers int) error {
	if framework != api.MindSpore || kind == device.NPU || workers < 2 {
		return nil
	}
	return fmt.Errorf("MindSpore is started by a rank table, which works only on Ascend NPUs; on the %s it needs "+
		"a scheduler process (MS_ROLE=MS_SCHED, MS_SCHED_HOST), which rankcoord does not start: use msrun", kind)
}
