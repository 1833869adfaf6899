package main

import (
	"math/bits"
	"time"
)

// A histogram counts durations in 128 buckets for each power of two, so it takes 57 kB
// and a quantile is less than 0.8% too high. flink/src/Histogram.java is the same.
type histogram struct {
	counts  [57 * 128]int64
	records int64
	longest time.Duration
}

func (h *histogram) add(d time.Duration) {
	d = max(d, 0)
	shift := max(0, bits.Len64(uint64(d))-8)
	h.counts[shift*128+int(d>>shift)]++
	h.records++
	h.longest = max(h.longest, d)
}

// quantile returns the top of the bucket that holds the quantile, or zero if all are empty.
func (h *histogram) quantile(q float64) time.Duration {
	below := int64(float64(h.records-1) * q)
	for bucket, n := range &h.counts {
		if below -= n; below < 0 {
			shift := max(0, bucket/128-1)
			return min(h.longest, time.Duration(bucket-shift*128+1)<<shift-1)
		}
	}
	return 0
}
