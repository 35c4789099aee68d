package cmdline

import "fmt"

const warmUsage = "keep a standby waiting for each Python worker, with its libraries imported; `MODE` is auto or off"

// parseWarm reports whether --warm allows standbys.
func parseWarm(mode string) (bool, error) {
	if mode != "auto" && mode != "off" {
		return false, fmt.Errorf("--warm %q is neither auto nor off", mode)
	}
	return mode == "auto", nil
}
