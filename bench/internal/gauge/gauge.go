// Package gauge has what all benchmarks take and sum up alike.
package gauge

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// PeakRSS returns the process's high-water mark in MiB on Linux, and -1 elsewhere.
// Getrusage would count the parent's too.
func PeakRSS() int64 {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib int64
	if _, err := fmt.Sscan(rest, &kib); err != nil {
		return -1
	}
	return kib >> 10
}

// Median returns that of one or more values.
func Median(values []float64) float64 {
	values = slices.Sorted(slices.Values(values))
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
