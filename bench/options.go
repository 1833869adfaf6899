package main

import (
	"cmp"
	"errors"
	"flag"
	"io"
	"slices"
	"strconv"
	"strings"
)

// maxKeys is as many as the 32 bits of an event's r can reach.
const maxKeys = 1 << 32

// options are the command line of one run.
type options struct {
	workload
	events     uint64
	backend    string
	changelog  bool
	asyncState bool
	memory     string // the budget, or empty for none
	restores   []int
	overrides  map[string]string
	rate       uint64
	hold       string
	cpuProfile string
	workers    bool
	watch      bool
	args       []string // as they were given
}

func parseOptions(args []string) (o options, err error) {
	if len(args) == 0 {
		return o, usagef("name a workload")
	}
	if o.workload, err = findWorkload(args[0]); err != nil {
		return o, err
	}
	o.overrides, o.args = map[string]string{}, args

	flags := newFlagSet()
	flags.Uint64Var(&o.events, "events", 0, "")
	quick := flags.Bool("quick", false, "")
	keys := flags.Uint64("keys", 0, "")
	flags.StringVar(&o.backend, "backend", o.defaultBackend(), "")
	flags.BoolVar(&o.changelog, "changelog", false, "")
	flags.BoolVar(&o.asyncState, "async-state", false, "")
	flags.StringVar(&o.memory, "memory", o.budget, "")
	flags.Func("restore", "", o.addRestores)
	flags.Func("set", "", o.addOverride)
	flags.Uint64Var(&o.rate, "rate", defaultRate, "")
	flags.StringVar(&o.hold, "hold", "both", "")
	flags.BoolVar(&o.workers, "workers", false, "")
	flags.BoolVar(&o.watch, "watch", false, "")
	flags.StringVar(&o.cpuProfile, "cpuprofile", "", "")
	if err := flags.Parse(args[1:]); err != nil {
		return o, usageError{err}
	}
	given := map[string]bool{}
	flags.Visit(func(f *flag.Flag) { given[f.Name] = true })
	if given["keys"] {
		o.keys = *keys
	} else if *quick && o.name == "huge-state" {
		o.keys = o.quick.events / 2
	}
	if !given["events"] {
		o.events = o.defaultEvents(*quick)
	}
	o.keys = cmp.Or(o.keys, o.events)

	switch {
	case flags.NArg() > 0:
		err = usagef("unexpected argument %q", flags.Arg(0))
	case !slices.Contains([]string{"hashmap", "rocksdb", "forst"}, o.backend):
		err = usagef("--backend takes hashmap, rocksdb or forst")
	case o.asyncState && o.backend != "forst":
		err = usagef("--async-state needs --backend forst")
	case given["memory"] && o.memory == "":
		err = usagef("--memory takes a size, such as 512m")
	case given["keys"] && o.name != "huge-state":
		err = usagef("--keys needs huge-state")
	case given["keys"] && (*keys == 0 || *keys > maxKeys):
		err = usagef("--keys takes a number from 1 to %d", uint64(maxKeys))
	case given["keys"] && *quick:
		err = usagef("give --keys or --quick, not both")
	case given["events"] && *quick:
		err = usagef("give --events or --quick, not both")
	case o.rate == 0 || o.rate > maxRate:
		err = usagef("--rate takes a number from 1 to %d", maxRate)
	case o.events == 0:
		err = usagef("--events must be positive")
	case (o.workers || o.watch) && (o.workers == o.watch || given["restore"] || !slices.Contains(throughputWorkloads, o.name)):
		err = usagef("--workers and --watch each need keyed-sum, window, session or join, without --restore or the other")
	case given["rate"] && o.name != "latency" && o.name != "pause":
		err = usagef("--rate needs latency or pause")
	case given["hold"] && o.name != "memory":
		err = usagef("--hold needs memory")
	case !slices.Contains([]string{"both", "values", "timers"}, o.hold):
		err = usagef("--hold takes both, values or timers")
	case given["restore"] && o.name != "keyed-sum" && !o.onDisk():
		err = usagef("--restore needs keyed-sum, big-state, big-state-skewed or huge-state")
	case given["restore"] && o.events <= restoreTail:
		err = usagef("--restore needs more than %d events", restoreTail)
	case o.name == "latency" && o.events < 3:
		err = usagef("latency needs at least 3 events")
	case (o.name == "sparse" || o.name == "pause") && o.events <= o.keys:
		err = usagef("%s needs more than %d events", o.name, o.keys)
	}
	return o, err
}

// newFlagSet returns a set that prints nothing, since main explains all commands at once.
func newFlagSet() *flag.FlagSet {
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	return flags
}

func (o *options) defaultBackend() string {
	if o.onDisk() {
		return "rocksdb"
	}
	return "hashmap"
}

// storage names the backend as flink/run does.
func (o *options) storage() string {
	if o.changelog {
		return o.backend + "+changelog"
	}
	return o.backend
}

func (o *options) defaultEvents(quick bool) uint64 {
	if o.name == "huge-state" { // the second half runs on the full state
		return 2 * o.keys
	}
	events := o.full.events
	if quick {
		events = o.quick.events
	}
	switch o.name { // these last as long at any rate
	case "latency":
		return events / defaultRate * o.rate
	case "pause":
		return o.keys + (events-o.keys)/defaultRate*o.rate
	}
	return events
}

func (o *options) addRestores(list string) error {
	for item := range strings.SplitSeq(list, ",") {
		p, err := strconv.Atoi(item)
		if err != nil || p < 1 || p > 8 {
			return errors.New("want parallelisms from 1 to 8")
		}
		o.restores = append(o.restores, p)
	}
	return nil
}

func (o *options) addOverride(pair string) error {
	key, value, ok := strings.Cut(pair, "=")
	if !ok {
		return errors.New("want KEY=VALUE")
	}
	o.overrides[key] = value
	return nil
}
