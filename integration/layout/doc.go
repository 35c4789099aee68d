// Package layout tests which package may import which, and where code lives.
package layout
