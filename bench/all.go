package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A part is one section of what all prints.
type part struct {
	name string
	run  func(ctx context.Context, c *contest, quick bool) error
}

var parts = []part{
	{"throughput", tabulate(&throughputTable, throughputWorkloads...)},
	{"latency", tabulate(&latencyTable, "latency")},
	{"cost", tabulate(&costTable, throughputWorkloads...)},
	{"disk", tabulate(&diskTable, "big-state", "big-state-skewed", "big-state --changelog", "big-state --backend forst")},
	{"huge-state", tabulate(&diskTable, "huge-state")},
	{"sparse", tabulate(&measuresTable, "sparse")},
	{"trivial", tabulate(&measuresTable, "trivial")},
	{"kafka", delegate("./bench/kafka")}, // which starts its broker with .ci/with-servers
	{"nexmark", delegate("./bench/nexmark")},
}

// all runs every comparison with Flink, or those that args name.
func all(ctx context.Context, args []string) error {
	flags := newFlagSet()
	runs, quick := flags.Int("runs", 3, ""), flags.Bool("quick", false, "")
	names, err := parseAround(flags, args)
	if err != nil {
		return err
	}
	chosen, err := chooseParts(names)
	if err != nil {
		return err
	}
	c, err := newContest(*runs, flinkLauncher)
	if err != nil {
		return err
	}
	machine, err := describeMachine(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(c.out, "%s\n\n", machine)
	if *quick {
		fmt.Fprint(c.out, "These are the quick sizes, which check correctness only.\n\n")
	}
	return runParts(ctx, c, chosen, *quick)
}

func chooseParts(names []string) (chosen []part, _ error) {
	if len(names) == 0 {
		return parts, nil
	}
	for _, name := range names {
		at := slices.IndexFunc(parts, func(p part) bool { return p.name == name })
		if at < 0 {
			return nil, usagef("unknown part %q", name)
		}
		chosen = append(chosen, parts[at])
	}
	return chosen, nil
}

// runParts goes on past a part that fails, and says why beneath its heading.
func runParts(ctx context.Context, c *contest, chosen []part, quick bool) error {
	var failed []string
	for _, p := range chosen {
		fmt.Fprintf(c.out, "## %s\n\n", p.name)
		began := time.Now()
		err := p.run(ctx, c, quick)
		if ctx.Err() != nil {
			return fmt.Errorf("interrupted in %s", p.name)
		}
		if err != nil {
			failed = append(failed, p.name)
			fmt.Fprintf(c.out, "Failed: %v\n\n", err)
		}
		fmt.Fprintf(c.progress, "%s took %v\n", p.name, time.Since(began).Round(time.Second))
	}
	if len(failed) > 0 {
		return fmt.Errorf("these parts failed: %s", strings.Join(failed, ", "))
	}
	return nil
}

// tabulate returns a part that prints a table of workloads.
func tabulate(t *table, commands ...string) func(context.Context, *contest, bool) error {
	return func(ctx context.Context, c *contest, quick bool) error {
		var workloads []options
		for _, command := range commands {
			if quick {
				command += " --quick"
			}
			o, err := parseOptions(strings.Fields(command))
			if err != nil {
				return err
			}
			workloads = append(workloads, o)
		}
		return t.print(ctx, c, workloads)
	}
}

// delegate returns a part that another program prints. It is built first, since go run
// would not pass an interrupt on.
func delegate(pkg string) func(context.Context, *contest, bool) error {
	return func(ctx context.Context, c *contest, quick bool) (err error) {
		dir, err := os.MkdirTemp("", "weir-bench-")
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
		program := filepath.Join(dir, filepath.Base(pkg))
		if _, err := runProgram(ctx, "go", "build", "-o", program, pkg); err != nil {
			return fmt.Errorf("go build %s: %w", pkg, err)
		}
		args := []string{"--runs", fmt.Sprint(c.runs)}
		if quick {
			args = append(args, "--events", "200000")
		}
		output, err := runProgram(ctx, program, args...)
		fmt.Fprintf(c.out, "%s\n", output) // after a failure too, it has what was measured
		if err != nil {
			return fmt.Errorf("%s: %w", pkg, err)
		}
		return nil
	}
}
