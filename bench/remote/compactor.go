//go:build unix

package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/pprof"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/bench/internal/gauge"
)

// compacting matches the functions that compact, ask a compactor to, or fetch what it wrote.
// With state in a local folder, the job has no other use for HTTP.
var compacting = regexp.MustCompile(`/remote\.\(\*Engine\)\.compact|/remote\.\(\*tableFile\)\.fill|/internal/compactor\.|^net/http\.`)

// compactor builds the same state in a local folder with compaction in the job, and in another process.
func compactor(flags *flag.FlagSet) func(context.Context, bench) (report, error) {
	var (
		gb          = flags.Float64("gb", 1, "the size of the state")
		memory      = flags.String("memory", "1gb", "the memory budget, of which the write buffers have a share")
		parallelism = flags.Int("parallelism", 2, "the job's parallelism")
		threshold   = flags.String("threshold", "", "compactions of a smaller `size` stay in the job (default: Weir's)")
		reads       = flags.Int64("reads", 100_000, "how many keys are checked; with --kill, all are")
		rounds      = flags.Int("rounds", 1, "how many times each runs")
		program     = flags.String("weir", "", "the weir `program` (default: build it)")
		kill        = flags.Bool("kill", false, "run only with the compactor, and kill and restart it at random")
		life        = flags.Duration("life", 500*time.Millisecond, "how long it then lives on average")
	)
	return func(ctx context.Context, b bench) (report, error) {
		server := &compactorProcess{program: *program, storage: filepath.Join(b.dir, "state"), address: "127.0.0.1:0"}
		if server.program == "" {
			server.program = filepath.Join(b.dir, "weir")
			if output, err := exec.CommandContext(ctx, "go", "build", "-o", server.program, "github.com/weir/weir/cmd/weir").CombinedOutput(); err != nil {
				return nil, fmt.Errorf("build weir: %w: %s", err, output)
			}
		}
		if err := server.start(); err != nil {
			return nil, err
		}
		defer server.kill()
		d, local := noise(*gb), settings{budgetKey: *memory}
		remote := settings{budgetKey: *memory, forst + "compaction.endpoint": "http://" + server.address}
		if *threshold != "" {
			remote[forst+"compaction.threshold"] = *threshold
		}
		build := func(keys settings) (report, error) {
			return profileBuild(ctx, d, b.configure(server.storage, *parallelism, keys), b.settle)
		}
		check := func(reads int64) error {
			return errors.Join(readBack(ctx, d, b.configure(server.storage, *parallelism, unsaved), reads), os.RemoveAll(server.storage))
		}
		if *kill {
			stop := server.harass(*life)
			built, err := build(remote)
			kills, restartErr := stop()
			if err = errors.Join(err, restartErr); err != nil {
				return nil, err
			}
			return report{"storage": "local folder", "remote": built, "kills": kills, "checked": d.keys}, check(d.keys)
		}
		var runs [2][]report
		checked := min(*reads, d.keys)
		for range *rounds {
			for i, keys := range []settings{local, remote} {
				built, err := build(keys)
				if err == nil {
					err = check(checked)
				}
				if err != nil {
					return nil, err
				}
				runs[i] = append(runs[i], built)
			}
		}
		return report{"storage": "local folder", "local": runs[0], "remote": runs[1], "checked": checked}, nil
	}
}

// profileBuild reports the CPU time of building the state. That of compaction leaves out its
// share of the garbage collector and of Pebble's writing goroutines, which the process's has.
func profileBuild(ctx context.Context, d dataset[string], c weir.Config, settle time.Duration) (report, error) {
	var profile bytes.Buffer
	if err := pprof.StartCPUProfile(&profile); err != nil {
		return nil, err
	}
	before := gauge.CPU()
	stats, err := d.build(ctx, c, settle)
	used := gauge.CPU() - before
	if pprof.StopCPUProfile(); err != nil {
		return nil, err
	}
	spent, err := timeUnder(&profile, compacting)
	return report{
		"compaction_cpu_seconds": spent.Seconds(), "process_cpu_seconds": used.Seconds(), "seconds": stats.Elapsed.Seconds(),
		"compacted": stats.Compacted, "compacted_remotely": stats.CompactedRemotely, "state_bytes": latest(stats).Size,
	}, err
}

func readBack(ctx context.Context, d dataset[string], c weir.Config, reads int64) error {
	defer removeCache(c)
	r, err := d.start(ctx, c, reads, nil)
	if err != nil {
		return err
	}
	return errors.Join(r.await(reads), r.check())
}

type compactorProcess struct {
	program, storage, address string
	cmd                       *exec.Cmd
}

var listening = regexp.MustCompile(`msg=listening address=(\S+)`)

// start returns once the compactor listens. It keeps its address from one start to the next.
func (p *compactorProcess) start() error {
	cmd := exec.Command(p.program, "compactor", "--listen", p.address, "--storage", p.storage)
	log, err := cmd.StderrPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	p.cmd = cmd
	line, _ := bufio.NewReader(log).ReadString('\n')
	match := listening.FindStringSubmatch(line)
	if match == nil {
		p.kill()
		return fmt.Errorf("the compactor did not start: %q", line)
	}
	p.address = match[1]
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return nil
}

func (p *compactorProcess) kill() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}

// harass kills and restarts the compactor at random, until stop is called.
func (p *compactorProcess) harass(life time.Duration) (stop func() (kills int, _ error)) {
	var kills int
	stopped, done := make(chan struct{}), make(chan error, 1)
	go func() {
		defer close(done)
		for {
			select {
			case <-stopped:
				return
			case <-time.After(rand.N(2 * life)):
			}
			p.kill()
			kills++
			if err := p.start(); err != nil {
				done <- err
				return
			}
		}
	}()
	return func() (int, error) {
		close(stopped)
		err := <-done
		return kills, err
	}
}
