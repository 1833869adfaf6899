// Package words writes numbers and times for people, and finds what they have misspelt.
package words

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/watermark"
)

// Count writes a number of things.
func Count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	if stem, ok := strings.CutSuffix(noun, "ry"); ok {
		noun = stem + "rie"
	}
	return Grouped(int64(n)) + " " + noun + "s"
}

// Grouped writes a number that is not negative with commas between thousands.
func Grouped(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", Grouped(n/1000), n%1000)
}

// Percent writes a share.
func Percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

// Time writes an event time or a watermark, in UTC.
func Time(millis int64) string {
	switch millis {
	case watermark.None:
		return "none"
	case watermark.End:
		return "end of time"
	}
	return time.UnixMilli(millis).UTC().Format(time.RFC3339Nano)
}

// Bytes writes a size.
func Bytes(n int64) string {
	if n < 1024 {
		return fmt.Sprintf("%d B", n)
	}
	x, units := float64(n)/1024, "KMGTPE"
	for x >= 1024 {
		x, units = x/1024, units[1:]
	}
	return fmt.Sprintf("%.1f %ciB", x, units[0])
}

// Distance counts the bytes to insert, delete or replace to turn a into b.
func Distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

// Suggest returns "; did you mean x?" for the known word nearest to one that is not, or
// nothing if none is near.
func Suggest(unknown string, known []string) string {
	const longest = 200 // the distance takes the square of it
	best, least := "", min(len(unknown)/3+2, len(unknown))
	for _, word := range known {
		if len(unknown) > longest || len(word) > longest {
			continue
		}
		if d := Distance(strings.ToLower(unknown), strings.ToLower(word)); d < least {
			best, least = word, d
		}
	}
	if best == "" {
		return ""
	}
	return "; did you mean " + best + "?"
}
