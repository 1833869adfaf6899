//go:build !unix

package gauge

import "time"

// CPU is measured only on Unix.
func CPU() time.Duration { return 0 }
