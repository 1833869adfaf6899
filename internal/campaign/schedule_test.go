package campaign

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/internal/blob"
	"github.com/weir/weir/internal/fsync"
)

var (
	firstSeed = flag.Uint64("from", 0, "the first seed")
	schedules = flag.Uint64("schedules", 40, "how many seeds TestSchedules plays")
)

const (
	beat = 100 * time.Millisecond
	// patience is how long a job has to finish, by the fake clock, once the faults have stopped.
	patience = 10 * time.Minute
)

func TestSchedules(t *testing.T) {
	t.Cleanup(func() {
		for _, what := range slices.Sorted(maps.Keys(struck.times)) {
			t.Logf("%7d  %s", struck.times[what], what)
		}
		for _, s := range steps {
			hit := func(what string) bool { return strings.HasPrefix(what, string(s)+":") }
			if *schedules >= 1000 && !slices.ContainsFunc(slices.Collect(maps.Keys(struck.times)), hit) {
				t.Errorf("no fault has struck the step %q", s)
			}
		}
	})
	for i := range *schedules {
		play(t, *firstSeed+i)
	}
}

// keptSeeds have each found a fault.
var keptSeeds = []uint64{
	26,         // the cache of a backend that the job has left
	41,         // local copies, once they are turned off
	243,        // two broadcasts that load first, one behind the other
	523,        // a savepoint that times out
	945,        // a savepoint's manifest, tried again after its folder failed to sync
	1300, 1313, // a write of the head that hangs for longer than the checkpoint may take
	5935, 7817, // a read that hangs, and then is given up at once
	6535, 10277, // a savepoint's manifest that is there, although its write gave an error
	12023,      // a folder that exists, although its name was never synced
	3227, 7912, // a delta whose base has failed, and whose error must name that cause
	11668,        // a lost race for the checkpoint, after reads that hung
	33377, 33423, // an unaligned barrier that blocks the way of a late one
}

func TestKeptSeeds(t *testing.T) {
	for _, seed := range keptSeeds {
		play(t, seed)
	}
}

func play(t *testing.T, seed uint64) {
	t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
		t.Parallel()
		// A goroutine that spins or waits for a lock stops the fake clock, and nothing else would notice.
		defer time.AfterFunc(2*time.Minute, func() {
			_ = pprof.Lookup("goroutine").WriteTo(os.Stderr, 2)
			panic(fmt.Sprint("stuck in seed ", seed))
		}).Stop()
		synctest.Test(t, func(t *testing.T) { // which fails if a goroutine is left
			w := newWorld(t, seed)
			defer w.close()
			if err := w.play(); err != nil {
				t.Error(err)
			}
		})
	})
}

// A world is all that outlives a job's processes. Storage and output are either in a folder
// that can lose what was not synced, or in memory, where they behave as object storage does.
type world struct {
	*fate
	t        *testing.T
	script   *dice // for the choices of the one goroutine that plays
	recipe   recipe
	slowness time.Duration
	place    place
	onDisk   bool
	layout   layout

	disk       *disk
	store      blob.Store
	collectors []*inproc.Collector[item]
	machine    atomic.Pointer[machine]
	config     weir.Config
	origin     string
	savepoints []string
	starts     int
	overlapped bool // two processes have shared the local disk, which only a third tidies

	running, stragglers sync.WaitGroup
	undo                func()
	mu                  sync.Mutex
	story               []string
}

func newWorld(t *testing.T, seed uint64) *world {
	d := newDice(seed, 0)
	total := int64(100 + d.below(400))
	w := &world{
		t: t, script: d, recipe: randomRecipe(d, total, float64(total)/2), slowness: pick(d, 0, 0, 10*time.Millisecond, 150*time.Millisecond),
		place: place(filepath.Join(t.TempDir(), "disk")), onDisk: d.oneIn(2), layout: randomLayout(d, beat), store: &blob.Memory{},
	}
	w.fate, w.disk = newFate(newDice(seed, 1), w.note), &disk{root: string(w.place)}
	if w.onDisk {
		w.store = blob.Dir(filepath.Join(w.place.checkpoints(), jobName))
	}
	for range w.recipe.pipelines {
		w.collectors = append(w.collectors, inproc.NewCollector[item]())
	}
	if err := os.Mkdir(w.disk.root, 0o700); err != nil {
		t.Fatal(err)
	}
	w.machine.Store(newMachine())
	w.undo = fsync.Replace(w.disk.root, func(f *os.File) error {
		return w.machine.Load().suffer(w.strike(syncFile, fails, diesBefore, diesAfter), func() error { return w.disk.sync(f.Name()) })
	})
	w.note(fmt.Sprintf("%v; on disk %v %+v; latency %v, slowness %v", w.recipe, w.onDisk, w.layout, w.latency, w.slowness))
	return w
}

func (w *world) note(what string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.story = append(w.story, time.Now().Format("04:05.000 ")+what)
}

func (w *world) close() {
	w.machine.Load().die()
	w.running.Wait()
	w.stragglers.Wait()
	w.undo()
	w.disk.close()
	if err := leftOver("open files", openFiles(w.disk.root)); err != nil {
		w.t.Error(err)
	}
	if w.t.Failed() {
		w.t.Log(strings.Join(w.story[:min(len(w.story), 200)], "\n"))
	}
}

// reboot cuts the power.
func (w *world) reboot() error {
	w.machine.Load().die()
	w.running.Wait()
	w.machine.Store(newMachine())
	w.note("the power is cut")
	return w.disk.cutPower(w.script)
}

// play starts processes until one finishes the job, and checks what they have left.
func (w *world) play() error {
	var calm time.Time
	var last weir.Stats
	for finished := false; !finished && !w.t.Failed(); {
		if calm.IsZero() && w.left.Load() <= 0 {
			calm = time.Now()
		}
		origin := w.origin
		if p := w.start(); p != nil {
			if err := w.attend(p); err != nil {
				return err
			}
			last = p.Stats()
			finished = isClosed(p.Done()) && p.Stats().Finished && w.origin == origin
		}
		if isClosed(w.machine.Load().dead) {
			if err := w.reboot(); err != nil {
				return err
			}
		}
		if w.starts > 50 || !calm.IsZero() && time.Since(calm) > patience {
			return errors.New("the job does not finish")
		}
	}
	w.left.Store(0)
	if w.running.Wait(); w.t.Failed() {
		return nil
	}
	// Faults may keep a job from tidying up, but not those that were over before its last checkpoint but one.
	if n := len(last.Recent); n >= 2 && w.quiet.Load() < last.Recent[n-2].Started.UnixNano() {
		if err := w.checkTidy(); err != nil {
			return err
		}
	}
	time.Sleep(time.Until(time.Unix(0, w.quiet.Load())) + beat)
	return w.check()
}

// attend does things to a process from outside, until it has ended or is to be replaced.
func (w *world) attend(p *process) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for {
		select {
		case <-p.Done():
			return nil
		case <-ctx.Done():
			return fmt.Errorf("%s makes no progress: %+v", p.name, p.Stats())
		case <-time.After(w.script.upTo(20 * beat)):
		}
		var path string
		var err error
		switch w.script.below(12) {
		case 0, 1:
			if w.spend("the machine dies") {
				p.machine.die()
			}
		case 2:
			if w.spend("the process is stopped") {
				_ = p.Stop(ctx)
			}
		case 3:
			if w.spend("the process is frozen, and another starts") {
				p.replaced.Store(true)
				w.overlapped = true
				p.thaw.Store(time.Now().Add(w.script.upTo(20 * beat)).UnixNano())
				return nil
			}
		case 4:
			if w.spend("the job is rescaled") {
				err = p.Rescale(ctx, 1+w.script.below(4))
			}
		case 5:
			if w.spend("a savepoint is taken") {
				path, err = p.Savepoint(ctx, w.place.savepoints())
			}
		case 6:
			if w.spend("the job moves to a savepoint") {
				if path, err = p.StopWithSavepoint(ctx, w.place.savepoints()); path != "" {
					w.origin = path
				}
			}
		}
		if err != nil {
			w.note("which gives: " + err.Error())
		}
		if !p.explains(err) && !errors.Is(err, weir.ErrEnded) {
			return fmt.Errorf("%s: %w", p.name, err)
		}
		if path != "" {
			w.savepoints = append(w.savepoints, path)
		}
	}
}

// check wants exact output and whole savepoints that last through a power cut, and then no needless file.
func (w *world) check() error {
	if err := errors.Join(w.checkOutput(), w.reboot()); err != nil {
		return err
	}
	p := w.start()
	if p == nil || p.Wait() != nil || !p.Stats().AlreadyFinished {
		return errors.New("the job had finished, and does not say so")
	}
	errs := []error{w.checkOutput(), checkStorage(w.t.Context(), w.store), checkLocal(w.place)}
	for _, path := range w.savepoints {
		errs = append(errs, weir.Check(w.t.Context(), jobName, w.recipe.build(p.sink, harmless), weir.Config{From: path}))
	}
	return errors.Join(errs...)
}

// checkTidy wants no needless file of any kind, with no later process to help.
func (w *world) checkTidy() error {
	count("(the job had time to tidy up)")
	errs := []error{checkStorage(w.t.Context(), w.store)}
	if !w.overlapped {
		errs = append(errs, checkLocal(w.place))
	}
	for i := range w.recipe.pipelines {
		errs = append(errs, checkNothingHidden(w.place.output(i)))
	}
	return errors.Join(errs...)
}

func (w *world) checkOutput() error {
	for i, c := range w.collectors {
		t := make(tally, w.recipe.total)
		if err := errors.Join(t.add(c.Records()), t.read(w.place.output(i), false), t.missing()); err != nil {
			return fmt.Errorf("pipeline %d: %w", i, err)
		}
	}
	return nil
}
