// Package rankmap handles the files in which other tools describe a job's
// ranks: it checks the group maps that workers wrote against a layout, and
// writes hostfiles and profiler metadata.
package rankmap
