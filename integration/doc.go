// Package integration tests and measures the real binaries, with a folder for
// each subject. They all start them through internal/rig.
//
// The tests with no build tag need nothing but Go and gcc. The tag frameworks
// adds those that need PyTorch, Lightning and JAX; system, those that need root
// or other programs; and bench, the benchmarks.
package integration
