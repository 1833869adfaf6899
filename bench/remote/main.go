//go:build unix

// Command remote measures the forst backend. Each subcommand checks its job's answers
// against a plain computation, and prints one line of JSON. Run it from the repository's root:
//
//	.ci/with-servers s3 -- go run ./bench/remote restore
//	.ci/with-servers s3 -- go run ./bench/remote cold
//	go run ./bench/remote compactor [--kill]
//	go run ./bench/remote searchable --input examples/flights/blizzard.csv
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// A subcommand declares its flags, and returns what measures once they are parsed.
type subcommand func(*flag.FlagSet) func(context.Context, bench) (report, error)

var subcommands = map[string]subcommand{"restore": restore, "cold": cold, "compactor": compactor, "searchable": searchable}

// A report is a JSON object.
type report map[string]any

// A bench is what all subcommands have.
type bench struct {
	dir    string
	settle time.Duration
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := dispatch(ctx, os.Args[1:], os.Stdout)
	if stop(); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "remote:", err)
		os.Exit(1)
	}
}

func dispatch(ctx context.Context, args []string, out io.Writer) (err error) {
	if len(args) == 0 || subcommands[args[0]] == nil {
		return errors.New("name one of restore, cold, compactor and searchable; each takes --help")
	}
	var b bench
	flags := flag.NewFlagSet(args[0], flag.ContinueOnError)
	flags.DurationVar(&b.settle, "settle", 2*time.Second, "state is built once no compaction has been seen for this long")
	measure := subcommands[args[0]](flags)
	if err := flags.Parse(args[1:]); err != nil {
		return err
	}
	if err := checkFlags(flags); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "weir-bench-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(b.dir) }()
	r, err := measure(ctx, b)
	if err != nil {
		return err
	}
	r["benchmark"] = args[0]
	return json.NewEncoder(out).Encode(r)
}

// checkFlags requires every number to be positive.
func checkFlags(flags *flag.FlagSet) (err error) {
	if flags.NArg() > 0 {
		return fmt.Errorf("%q is not a flag", flags.Arg(0))
	}
	flags.Visit(func(f *flag.Flag) {
		positive := true
		switch v := f.Value.(flag.Getter).Get().(type) {
		case int:
			positive = v > 0
		case int64:
			positive = v > 0
		case float64:
			positive = v > 0
		case time.Duration:
			positive = v > 0
		}
		if !positive {
			err = fmt.Errorf("--%s must be positive", f.Name)
		}
	})
	return err
}

// ratio is null in JSON where there is nothing to divide by.
func ratio(a, b float64) *float64 {
	if b == 0 {
		return nil
	}
	return new(a / b)
}
