// Package install tells which version of rankcoord this is, and where it keeps its state and its temporary files.
package install

import "runtime/debug"

// version is set by the linker: -X github.com/rankcoord/rankcoord/internal/install.version=v1.2.3.
var version string

// Version returns the version that the linker was given, else the one that Go
// worked out from the checkout, else "devel".
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
