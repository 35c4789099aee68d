// Package hangs tests that the rank which holds a job up is named, and what is then done about it.
package hangs
