package cli

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestLogging(t *testing.T) {
	var logging Logging
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	logging.AddFlags(flags)
	if err := flags.Parse([]string{"--log-level=WARN", "--log-format=json"}); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	logger, err := logging.Logger(&out)
	if err != nil {
		t.Fatal(err)
	}
	logger.Info("quiet")
	logger.Warn("loud")
	var record struct{ Msg string }
	if err := json.Unmarshal([]byte(out.String()), &record); err != nil || record.Msg != "loud" {
		t.Errorf("logged %q (%v)", out.String(), err)
	}

	for _, bad := range []Logging{{Level: "all"}, {Format: "xml"}} {
		if _, err := bad.Logger(io.Discard); StatusOf(err) != statusUsage {
			t.Errorf("%+v gave %v", bad, err)
		}
	}
}
