package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
)

// describeMachine returns a line on the hardware and versions. It fails if Flink cannot be
// installed, and leaves out whatever else the system does not tell.
func describeMachine(ctx context.Context) (string, error) {
	flink, err := runProgram(ctx, flinkLauncher, "version")
	if err != nil {
		return "", fmt.Errorf("%s version: %w", flinkLauncher, err)
	}
	text := fmt.Sprintf("%s/%s, %d cores", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	if model := procField("cpuinfo", `model name\s*: (.+)`); model != "" {
		text += " of " + model
	}
	if kib, err := strconv.ParseFloat(procField("meminfo", `MemTotal:\s*(\d+)`), 64); err == nil {
		text += fmt.Sprintf(", %.0f GB of memory", kib/(1<<20))
	}
	text += ". Weir"
	if commit, err := exec.CommandContext(ctx, "git", "describe", "--always", "--dirty").Output(); err == nil {
		text += " " + string(bytes.TrimSpace(commit))
	}
	text += " with " + runtime.Version()
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "1"}) {
		text += " and cgo" // which Pebble then uses
	}
	return fmt.Sprintf("%s; %s.", text, bytes.TrimSpace(flink)), nil
}

// procField returns what the pattern's group first matches in a file of /proc, if anything.
func procField(file, pattern string) string {
	content, _ := os.ReadFile("/proc/" + file)
	if match := regexp.MustCompile(pattern).FindSubmatch(content); match != nil {
		return string(match[1])
	}
	return ""
}
