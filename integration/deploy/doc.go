// Package deploy tests the ways to install and deploy rankcoord, and the files shipped for them.
package deploy
