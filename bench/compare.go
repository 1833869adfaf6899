package main

import (
	"context"
	"errors"
	"flag"
	"slices"
)

// A comparison is what compare was asked to run.
type comparison struct {
	runs      int
	long      bool
	flink     string
	workloads []options
}

func parseComparison(args []string) (c comparison, err error) {
	flags := newFlagSet()
	flags.IntVar(&c.runs, "runs", 3, "")
	flags.BoolVar(&c.long, "long", false, "")
	flags.StringVar(&c.flink, "flink", flinkLauncher, "")
	var shared []string // for parseOptions to judge
	sized := false
	share := func(name string, define func(name, usage string, set func(string) error)) {
		define(name, "", func(value string) error {
			shared, sized = append(shared, "--"+name+"="+value), sized || name == "events"
			return nil
		})
	}
	share("events", flags.Func)
	share("keys", flags.Func)
	share("backend", flags.Func)
	share("quick", flags.BoolFunc)
	share("changelog", flags.BoolFunc)

	names, err := parseAround(flags, args)
	if err != nil {
		return c, err
	}
	if len(names) == 0 {
		return c, usagef("compare needs a workload")
	}
	for _, name := range names {
		o, err := parseOptions(append([]string{name}, shared...))
		switch {
		case err != nil:
			return c, err
		case tableOf(o) == nil:
			return c, usagef("a comparison is not available for %s, which only one engine runs", name)
		case name == "latency" && sized:
			return c, usagef("compare latency takes no --events, since they follow from each engine's rate")
		}
		c.workloads = append(c.workloads, o)
	}
	if c.long && !slices.ContainsFunc(c.workloads, isBigState) {
		return c, usagef("--long needs big-state or big-state-skewed")
	}
	return c, nil
}

// parseAround takes flags before, between and after the other arguments, which it returns.
func parseAround(flags *flag.FlagSet, args []string) (others []string, err error) {
	for {
		if err := flags.Parse(args); err != nil {
			return nil, usageError{err}
		}
		if flags.NArg() == 0 {
			return others, nil
		}
		others, args = append(others, flags.Arg(0)), flags.Args()[1:]
	}
}

func isBigState(o options) bool { return o.onDisk() && o.name != "huge-state" }

// tableOf returns the table that compares a workload, or nil if only Weir runs it.
func tableOf(o options) *table {
	switch {
	case slices.Contains(throughputWorkloads, o.name):
		return &throughputTable
	case o.name == "latency":
		return &latencyTable
	case o.onDisk():
		return &diskTable
	case ownMeasures[o.name] != nil:
		return &measuresTable
	}
	return nil
}

func compare(ctx context.Context, args []string) error {
	asked, err := parseComparison(args)
	if err != nil {
		return err
	}
	c, err := newContest(asked.runs, asked.flink)
	if err != nil {
		return err
	}
	return asked.print(ctx, c)
}

// print leaves the runs at ten times N until last, since they take longest.
func (asked comparison) print(ctx context.Context, c *contest) (err error) {
	workloads := map[*table][]options{}
	for _, o := range asked.workloads {
		t := tableOf(o)
		workloads[t] = append(workloads[t], o)
		if t == &throughputTable || asked.long && isBigState(o) {
			workloads[&costTable] = append(workloads[&costTable], o)
		}
	}
	for _, t := range []*table{&throughputTable, &latencyTable, &diskTable, &measuresTable, &costTable} {
		err = errors.Join(err, t.print(ctx, c, workloads[t]))
	}
	return errors.Join(err, ctx.Err())
}
