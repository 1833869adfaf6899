package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/weir/weir/internal/exported"
)

func printed(t *testing.T, args ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	if status := run(t.Context(), args, &stdout, &stderr); status != 0 {
		t.Fatalf("%q: exit status %d\n%s", args, status, &stderr)
	}
	return stdout.String()
}

func TestAReleaseKnowsItsVersion(t *testing.T) {
	release = "v1.2.3"
	defer func() { release = "" }()
	same(t, printed(t, "--version"), "weir version v1.2.3\n")
	dir := t.TempDir()
	printed(t, "init", dir)
	mod, err := os.ReadFile(filepath.Join(dir, "go.mod"))
	check(t, err)
	mentions(t, string(mod), "weir v1.2.3\n")
}

// The flags of weir sql include those of every job.
func TestCommandsAndFlagsAreKept(t *testing.T) {
	var now []string
	flags := regexp.MustCompile(`(?m)^(?:  (-[\w-]+)(?:, (--[\w-]+))?|      (--[\w-]+))`)
	commands := regexp.MustCompile(`(?m)^\w+$`).FindAllString(printed(t, "__completeNoDesc", ""), -1)
	for _, command := range append(commands, "") {
		name := strings.TrimSpace("weir " + command)
		now = append(now, name)
		for _, spellings := range flags.FindAllStringSubmatch(printed(t, strings.Fields(command+" --help")...), -1) {
			for _, flag := range strings.Fields(strings.Join(spellings[1:], " ")) {
				now = append(now, name+" "+flag)
			}
		}
	}
	check(t, exported.Check("testdata/flags.txt", now, "go test ./cmd/weir -run AreKept -update", *update))
}
