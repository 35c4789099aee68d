// Package jobs tests how submitted jobs are formed from the nodes and their devices.
package jobs
