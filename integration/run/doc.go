// Package run tests `coordctl run`: how its launchers meet, run their workers and end.
package run
