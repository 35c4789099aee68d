//go:build !linux

package embedetcd

// linkToMemory leaves path to be an ordinary file, since only Linux has files in memory.
func linkToMemory(string) (release func()) { return func() {} }
