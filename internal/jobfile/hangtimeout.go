package jobfile

import (
	"fmt"
	"strings"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/document"
	"github.com/rankcoord/rankcoord/internal/model"
)

// ParseHangTimeout checks the value of hang_timeout or --hang-timeout, and returns its canonical form.
func ParseHangTimeout(text string) (api.HangTimeout, error) {
	if t := api.HangTimeout(strings.ToLower(text)); t == "" || t == api.AutoHangTimeout {
		return t, nil
	}
	limit, err := document.ParseDuration(text)
	if err != nil || limit < model.QuietAfter {
		return "", fmt.Errorf("%.64q is neither auto nor a duration of at least %v, such as 10m; leave it out for no limit", text, model.QuietAfter)
	}
	return api.HangTimeout(limit.String()), nil
}
