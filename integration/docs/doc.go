// Package docs holds the manual to the product: it generates the reference of
// the commands, runs the first job, and checks quoted messages and links.
package docs

//go:generate go test -count=1 -run TestCommands . -update
