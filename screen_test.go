package weir

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/weir/weir/connector/generate"
)

func TestProgressLineOnlyOnATerminal(t *testing.T) {
	for _, width := range []int{0, 200} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			s := &screen{out: &out, width: func() int { return width }}
			_, err := runOnScreen(context.Background(), "demo", func(job *Job) {
				Read(job, "in", Throttle(generate.Source(2251, func(i int64) int64 { return i }), 1000))
			}, Config{Logger: slog.New(slog.DiscardHandler)}, s)
			if err != nil {
				t.Fatal(err)
			}
			frames := strings.Split(out.String(), eraseLine)
			if want := min(width, 5); len(frames)-1 != want || width > 0 && !strings.Contains(frames[3], "/s), 0 written, 1 checkpoint, 0 late records\r") {
				t.Errorf("frames %q", frames)
			}
			if last := frames[len(frames)-1]; !strings.HasPrefix(last, "demo: finished in 2.25s: 2,251 records read (1,000/s), 0 written, 3 checkpoints") {
				t.Errorf("summary %q", last)
			}
		})
	}
}

func TestLongErrorsAreLoggedAsText(t *testing.T) {
	var out strings.Builder
	slog.New((&screen{out: &out}).handler()).Warn("failed", "in", 1, "error", errors.New("panic\nstack"))
	if !strings.HasSuffix(out.String(), "msg=failed in=1\n    panic\n    stack\n") {
		t.Errorf("%q", &out)
	}
}
