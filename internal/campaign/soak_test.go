package campaign

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/testenv"
)

var soak = flag.Duration("soak", 0, "how long TestSoak runs; it needs ten minutes to warm up and tell")

const (
	soakRate    = 500 // items a second, in each job
	soakSamples = 180
)

// A soaker is a job with every stage, on one storage.
type soaker struct {
	*weir.Execution
	name  string
	place place
	tally tally
}

// TestSoak runs a job on each storage, all in this process and with no restart, which would hide a leak.
func TestSoak(t *testing.T) {
	if *soak == 0 {
		t.Skip("it needs -soak")
	}
	// Unaligned, the splits would drift apart in event time, and the job's state would grow with the gap.
	r := recipe{total: int64(soak.Seconds()) * soakRate, rate: soakRate, pipelines: []pipeline{{splits: 2, keys: 200, aligned: true, stages: stages}}}
	var jobs []soaker
	for _, storage := range testenv.Storages {
		jobs = append(jobs, startSoaker(t, r, storage))
	}
	series := map[string][]float64{}
	ticker := time.NewTicker(*soak / soakSamples)
	defer ticker.Stop()
	for range soakSamples - 1 {
		<-ticker.C
		figures := processFigures(filepath.Dir(string(jobs[0].place)))
		for _, j := range jobs {
			if err := j.measure(figures); err != nil {
				t.Fatalf("%s: %v", j.name, err)
			}
		}
		for name, value := range figures {
			series[name] = append(series[name], value)
		}
	}
	for _, j := range jobs {
		if err := errors.Join(j.Wait(), j.tally.read(j.place.output(0), true), j.tally.missing()); err != nil {
			t.Errorf("%s: %v", j.name, err)
		}
	}
	wantFlat(t, series)
}

func startSoaker(t *testing.T, r recipe, storage testenv.Storage) soaker {
	j := soaker{name: storage.String(), place: place(t.TempDir()), tally: make(tally, r.total)}
	keys := map[string]string{
		"state.backend.type": storage.Backend, "state.changelog.enabled": fmt.Sprint(storage.Changelog),
		"process.working-dir": j.place.local(), "execution.state-recovery.from-local": "true",
		"restart-strategy.type": "none", "taskmanager.memory.process.size": "256 mb",
	}
	if storage.Changelog {
		keys["state.changelog.periodic-materialize.interval"] = "30 s"
	}
	sink := func(int) connector.Sink[item] { return layout{}.sink(j.place.output(0)) }
	var err error
	config := weir.Config{Parallelism: 2, Checkpoints: j.place.checkpoints(), Keys: keys, Logger: slog.Default()}
	if j.Execution, err = weir.Start(t.Context(), jobName, r.build(sink, harmless), config); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { <-j.Done() })
	return j
}

func (j soaker) measure(figures map[string]float64) error {
	if isClosed(j.Done()) {
		return j.Wait()
	}
	var times []float64
	for _, c := range j.Stats().Recent {
		if time.Since(c.Started) < time.Minute {
			times = append(times, c.Duration.Seconds()*1e3)
		}
	}
	if len(times) == 0 && j.Stats().Elapsed > time.Minute {
		return errors.New("no checkpoint has completed for a minute")
	}
	figures[j.name+": checkpoint, ms"] = median(times)
	figures[j.name+": checkpoint storage, MB"] = megabytesIn(j.place.checkpoints())
	figures[j.name+": local disk, MB"] = megabytesIn(j.place.local())
	return j.tally.read(j.place.output(0), true)
}

func processFigures(dir string) map[string]float64 {
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	var size, resident float64
	statm, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(statm), &size, &resident) // zero on other systems
	return map[string]float64{
		"live heap, MB": float64(m.HeapAlloc) / 1e6, "resident memory, MB": resident * float64(os.Getpagesize()) / 1e6,
		"goroutines": float64(runtime.NumGoroutine()), "open files": float64(len(openFiles(dir))),
	}
}

func megabytesIn(dir string) (size float64) {
	for _, path := range filesIn(dir) {
		if info, err := os.Stat(path); err == nil {
			size += float64(info.Size()) / 1e6
		}
	}
	return size
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// wantFlat compares each figure's last third with its middle third. What grows
// steadily from nothing would be two thirds more. Times need a quiet machine, and get 5 ms more.
func wantFlat(t *testing.T, series map[string][]float64) {
	for _, name := range slices.Sorted(maps.Keys(series)) {
		values := series[name]
		n := len(values) / 3
		first, middle, last := median(values[:n]), median(values[n:2*n]), median(values[2*n:])
		t.Logf("%-55s %8.2f %8.2f %8.2f", name, first, middle, last)
		slack := 0.1
		if strings.HasSuffix(name, ", ms") {
			slack = 5
		}
		if last > 1.15*middle+slack {
			t.Errorf("%s has grown from %.2f to %.2f", name, middle, last)
		}
	}
}
