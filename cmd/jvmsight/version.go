package main

import (
	"cmp"
	"runtime/debug"
	"strings"
)

// version is set by the linker, or else from the build information.
var version string

func init() {
	info, _ := debug.ReadBuildInfo()
	version = cmp.Or(version, buildVersion(info))
}

// buildVersion returns the version that go install or go build stamped, spelled as
// a release's is. info may be nil.
func buildVersion(info *debug.BuildInfo) string {
	if info == nil || !strings.HasPrefix(info.Main.Version, "v") {
		return "dev"
	}
	return info.Main.Version[1:]
}
