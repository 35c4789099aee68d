package main

import (
	"os"
	"os/user"
)

// fillSlurmEnvironment gives a task of `srun --export=NONE` the two variables without which
// launchers cannot meet: their secret is in HOME, and only scontrol may know the first node's address.
func fillSlurmEnvironment() {
	if slurmJob() == "" {
		return
	}
	if os.Getenv("PATH") == "" {
		_ = os.Setenv("PATH", "/usr/local/bin:/usr/bin:/bin")
	}
	if os.Getenv("HOME") != "" {
		return
	}
	// Without an account, whatever needs a home says what to give instead.
	if account, err := user.Current(); err == nil {
		_ = os.Setenv("HOME", account.HomeDir)
	}
}
