//go:build unix

package gauge

import (
	"syscall"
	"time"
)

// CPU returns the process's user and system time so far.
func CPU() time.Duration {
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used) // only wrong arguments make it fail
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}
