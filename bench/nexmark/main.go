// Command nexmark compares Weir's SQL with Flink's on the Nexmark queries. Both engines
// run the same text on the same events, and every run must leave the same table. Run it
// from the repository's root:
//
//	go run ./bench/nexmark
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime/pprof"
	"slices"
)

// Flink's answers for recordedEvents events, by query, are in recordedFile.
const (
	recordedEvents = 200_000
	recordedFile   = "bench/nexmark/testdata/answers.json"
)

type options struct {
	queries []query
	runs    int
	engine  string
	profile string
	set     settings
	record  bool
	child   string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:])
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "nexmark:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	o, err := parseOptions(args)
	switch {
	case err != nil:
		return err
	case o.record:
		return o.recordAnswers(ctx)
	case o.child != "":
		return o.runChild(ctx)
	}
	return o.compare(ctx)
}

func parseOptions(args []string) (o options, err error) {
	flags := flag.NewFlagSet("nexmark", flag.ExitOnError)
	events := flags.Uint64("events", 0, "the number of events (default: 4 to 50 million, by query)")
	list := flags.String("queries", "", "the queries to run, as in q3,q5 (default: all)")
	flags.IntVar(&o.runs, "runs", 3, "how many times each engine runs each query")
	flags.StringVar(&o.engine, "engine", "both", "weir, flink or both")
	flags.StringVar(&o.profile, "cpuprofile", "", "write a CPU profile of Weir's last run to this `file`")
	flags.Func("set", "an option for both engines, as `KEY=VALUE`, or for one, as weir:KEY=VALUE or flink:KEY=VALUE; repeatable", o.set.add)
	flags.BoolVar(&o.record, "record", false, "only write Flink's answers to "+recordedFile)
	flags.StringVar(&o.child, "child", "", "run Weir once in this process, with its files in this `folder`, and print a JSON line")
	switch err := flags.Parse(args); {
	case err != nil:
		return o, err
	case flags.NArg() > 0 || o.runs < 1 || *events > 0 && *events < perRound:
		return o, fmt.Errorf("it takes no arguments, and needs at least one run and %d events; see -help", perRound)
	case !slices.Contains([]string{"weir", "flink", "both"}, o.engine):
		return o, fmt.Errorf("the engine %q is not weir, flink or both", o.engine)
	case o.profile != "" && o.engine == "flink":
		return o, errors.New("--cpuprofile needs Weir to run")
	case o.record && flags.NFlag() > 1:
		return o, errors.New("--record takes no other flag")
	case o.record:
		*events = recordedEvents
	}
	o.queries, err = choose(*list, *events)
	return o, err
}

// compare goes on past a query that fails, so as not to lose the others' minutes.
func (o options) compare(ctx context.Context) error {
	var done []comparison
	var errs []error
	for _, q := range o.queries {
		c, err := o.alternate(ctx, q)
		if err == nil {
			done, err = append(done, c), c.check()
		}
		if errs = append(errs, err); ctx.Err() != nil {
			break
		}
	}
	printTable(os.Stdout, done)
	return errors.Join(errs...)
}

// alternate runs the engines in turn, so that a change in the machine's speed falls on both.
func (o options) alternate(ctx context.Context, q query) (comparison, error) {
	c := comparison{query: q}
	entrants := []struct {
		name    string
		sample  func() ([]sample, error)
		samples *[]sample
	}{
		{"weir", func() ([]sample, error) { return o.sampleWeir(ctx, q) }, &c.weir},
		{"flink", func() ([]sample, error) { return o.sampleFlink(ctx, q) }, &c.flink},
	}
	for range o.runs {
		for _, e := range entrants {
			if o.engine != e.name && o.engine != "both" {
				continue
			}
			got, err := e.sample()
			if err != nil {
				return c, fmt.Errorf("%s on %s: %w", q.name, e.name, err)
			}
			s := got[0]
			fmt.Fprintf(os.Stderr, "%-3s %-5s %9.0f events/s, %9.0f in the second half; %v\n", q.name, e.name, s.Rate, s.WarmRate, s.answer)
			*e.samples = append(*e.samples, s)
		}
	}
	return c, nil
}

func (o options) runChild(ctx context.Context) (err error) {
	if o.profile != "" {
		f, createErr := os.Create(o.profile)
		if createErr != nil {
			return createErr
		}
		defer func() { err = errors.Join(err, f.Close()) }()
		if err := pprof.StartCPUProfile(f); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	s, err := runWeir(ctx, o.queries[0], o.child, o.set)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(s)
}

func (o options) recordAnswers(ctx context.Context) error {
	samples, err := o.sampleFlink(ctx, o.queries...)
	if err != nil {
		return err
	}
	answers := map[string]answer{}
	for i, q := range o.queries {
		answers[q.name] = samples[i].answer
	}
	text, err := json.MarshalIndent(answers, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(recordedFile, append(text, '\n'), 0o644)
}
