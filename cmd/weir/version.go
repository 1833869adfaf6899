package main

import (
	"cmp"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is set by the linker, in .ci/release. Otherwise the go command knows the version.
var release string

func buildInfo() *debug.BuildInfo {
	build, ok := debug.ReadBuildInfo()
	if !ok {
		build = new(debug.BuildInfo)
	}
	build.Main.Version = cmp.Or(release, build.Main.Version, "(devel)")
	return build
}

func addVersion(root *cobra.Command) {
	root.Version = buildInfo().Main.Version
	root.Flags().Bool("version", false, "print the version") // cobra's own flag would take -v too
}
