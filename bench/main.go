// Bench runs the workloads of WORKLOADS.md on Weir, and compares it with Flink.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime/pprof"
	"syscall"
	"time"
)

const usage = `usage: go run ./bench WORKLOAD [options]
       go run ./bench reference WORKLOAD [--events N | --quick] [--keys K]
       go run ./bench compare [options] WORKLOAD...
       go run ./bench all [--runs N] [--quick] [PART...]

The first runs a workload on Weir and prints one JSON line. The second computes its
count and checksum with plain loops. The third alternates Flink and Weir, and prints
Markdown tables. The fourth does so for every comparison, or for the parts named.

WORKLOAD  in memory: keyed-sum | window | session | join | latency | sparse |
                     trivial | pause | memory | backpressure
          on disk:   big-state | big-state-skewed | huge-state
  --events N         number of events (default: the workload's full size)
  --quick            the workload's quick size
  --keys K           number of keys (huge-state only; default 4000000, and N = 2K)
  --backend NAME     hashmap | rocksdb | forst (default: rocksdb on disk, else hashmap)
  --changelog        turn on the state changelog
  --async-state      accepted with forst, where it changes nothing
  --memory SIZE      the memory budget, which also limits Go's heap (default: 1792m for
                     big-state, 1280m for big-state-skewed, 512m for huge-state)
  --restore P[,P]    stop near the end, then finish from that checkpoint at each
                     parallelism P (keyed-sum and the workloads on disk)
  --set KEY=VALUE    override a configuration key; repeatable
  --rate N           records a second (latency and pause only; default 500000)
  --hold WHAT        both | values | timers (memory only; default both)
  --workers          run as a coordinator and two worker processes on loopback
  --watch            serve the job, and fetch what a dashboard and Prometheus do each second
  --cpuprofile FILE  write a CPU profile

compare passes --events, --quick, --keys, --backend and --changelog to both engines. It
ends with one run at ten times N: Weir's of keyed-sum, window, session and join, and
Flink's of keyed-sum, which takes about 7 minutes. For latency it finds the rates itself.
  --runs N           runs of each engine (default 3)
  --long             run Weir's big-state and big-state-skewed at ten times N as well
  --flink PATH       Flink's launcher (default bench/flink/run)

PART  throughput | latency | cost | disk | huge-state | sparse | trivial | kafka | nexmark

State and checkpoints go under TMPDIR, which should be on a disk.
`

// A usageError is a mistake on the command line.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// An exitStatus is that of a child process which has reported its own failure.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := dispatch(ctx, os.Args[1:])
	stop()

	var status exitStatus
	switch {
	case err == nil:
	case errors.Is(err, flag.ErrHelp):
		fmt.Print(usage)
	case errors.As(err, &status):
		os.Exit(int(status))
	case errors.As(err, new(usageError)):
		fmt.Fprintf(os.Stderr, "bench: %v (see --help)\n", err)
		os.Exit(2)
	default:
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func dispatch(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return usagef("name a workload")
	}
	switch args[0] {
	case "-h", "-help", "--help":
		return flag.ErrHelp
	case "compare":
		return compare(ctx, args[1:])
	case "all":
		return all(ctx, args[1:])
	case "worker": // as started by --workers
		return work(ctx, args[1:])
	case "reference":
		return printReference(args[1:])
	}
	o, err := parseOptions(args)
	if err != nil {
		return err
	}
	if launched, ok := launchTime(); ok {
		return printMeasures(ctx, o, launched)
	}
	return relaunch(ctx, args)
}

// relaunch runs the workload in a child, which can be told when it was started.
func relaunch(ctx context.Context, args []string) error {
	output, err := runSelf(ctx, args...)
	fmt.Printf("%s", output)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return exitStatus(exit.ExitCode())
	}
	return err
}

func printMeasures(ctx context.Context, o options, launched time.Time) (err error) {
	if o.asyncState {
		fmt.Fprintln(os.Stderr, "bench: --async-state changes nothing: Weir's fetching is always batched")
	}
	if o.cpuProfile != "" {
		var file *os.File
		if file, err = os.Create(o.cpuProfile); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		if err = pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	out, err := measure(ctx, o)
	if err != nil {
		return err
	}
	fmt.Println(out.line(o, launched))
	return o.check(out.result)
}

func printReference(args []string) error {
	o, err := parseOptions(args)
	if err != nil {
		return err
	}
	result := o.reference(o.events, o.keys)
	var l line
	l.text("workload", o.name)
	l.whole("events", int64(o.events))
	l.result(result)
	fmt.Println(l)
	return o.check(result)
}
