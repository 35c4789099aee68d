package cmdline

// terminalGroup finds no terminal: Slurm does not run on Windows.
func terminalGroup() (group int, ok bool) { return 0, false }
