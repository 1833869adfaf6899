package weir_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector/file"
	"github.com/weir/weir/format"
)

// A folder that has been read so far must not let another source's time run ahead of its next file.
func TestWatchedFolderHoldsTimeBetweenItsFiles(t *testing.T) {
	type tick struct{ Second int64 }
	for _, parallelism := range []int{1, 3} {
		synctest.Test(t, func(t *testing.T) {
			slow, fast := t.TempDir(), t.TempDir()
			arrive := func(dir string, second int) {
				if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(second, ".json")), fmt.Appendf(nil, `{"Second":%d}`, second), 0o666); err != nil {
					t.Fatal(err)
				}
				time.Sleep(10 * time.Second)
			}
			var fired atomic.Int64
			run, err := weir.Start(t.Context(), "folders", func(job *weir.Job) {
				read := func(name, dir string) *weir.Stream[tick] {
					timing := weir.EventTime(func(v tick) time.Time { return time.Unix(v.Second, 0) }, 0).IdleAfter(time.Minute)
					return weir.Read(job, name, file.Source(dir, format.JSON[tick](), file.Watch(time.Second)), timing)
				}
				both := weir.KeyBy(weir.Union(read("slow", slow), read("fast", fast)), func(tick) int { return 0 })
				weir.Process(both, "timers", func(op *weir.Operator[int, int]) func(tick) error {
					timer := op.EventTimer("passed", func(at time.Time) error { fired.Store(at.Unix()); return nil })
					return func(v tick) error { timer.Set(time.Unix(v.Second, 0)); return nil }
				})
			}, weir.Config{Parallelism: parallelism, Logger: slog.New(slog.DiscardHandler)})
			if err != nil {
				t.Fatal(err)
			}
			expect := func(second int64) {
				t.Helper()
				if got := fired.Load(); got != second {
					t.Errorf("at parallelism %d time has passed second %d, want %d", parallelism, got, second)
				}
			}
			arrive(slow, 1)
			arrive(fast, 50)
			arrive(fast, 90)
			expect(0)
			arrive(slow, 20)
			expect(1)
			time.Sleep(time.Minute)
			expect(50)
			if err := run.Stop(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
}
