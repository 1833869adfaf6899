//go:build unix

// Command kafka compares Weir with Flink on the window workload of ../WORKLOADS.md,
// read from a topic as JSON and written to another in transactions. Run it from the
// repository's root; it starts a broker of its own:
//
//	go run ./bench/kafka
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"

	"github.com/weir/weir/bench/internal/gauge"
	"github.com/weir/weir/bench/internal/reference"
)

var (
	events  = flag.Uint64("events", 25_000_000, "the number of events")
	runs    = flag.Int("runs", 3, "how many times each engine runs")
	engines = flag.String("engines", "flink,weir", "the engines to run")
	profile = flag.String("cpuprofile", "", "write a CPU profile of Weir's last run to this `file`")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := dispatch(ctx, os.Getenv("WEIR_TEST_KAFKA"))
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "kafka:", err)
		os.Exit(1)
	}
}

func dispatch(ctx context.Context, brokers string) error {
	self, err := os.Executable()
	switch {
	case err != nil:
		return err
	case flag.NArg() == 3 && flag.Arg(0) == "weir": // one run, in a fresh process
		s, err := runWeir(ctx, brokers, flag.Arg(1), flag.Arg(2), *events)
		if err != nil {
			return err
		}
		return json.NewEncoder(os.Stdout).Encode(s)
	case flag.NArg() > 0 || *runs < 1 || *events < 2:
		return errors.New("it takes no arguments, and needs at least one run and two events; see -help")
	case brokers != "":
		return compare(ctx, self, brokers)
	}
	if _, err := os.Stat(".ci/with-servers"); err != nil {
		return fmt.Errorf("run it from the repository's root: %w", err)
	}
	// The broker shares the cores, so it gets the JVM's full compiler.
	cmd := command(ctx, ".ci/with-servers", append([]string{"kafka", "--", self}, os.Args[1:]...)...)
	cmd.Env, cmd.Stdout = append(os.Environ(), "WEIR_KAFKA_JAVA_OPTS=-XX:+UseParallelGC -Xms1g -Xmx1g"), os.Stdout
	return cmd.Run()
}

func command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // so that it removes its files
	cmd.Stderr = os.Stderr
	return cmd
}

// A sample is the JSON line of one run. Times end when the last output is committed.
type sample struct {
	Workload string  `json:"workload"`
	Seconds  float64 `json:"seconds"`
	CPU      float64 `json:"cpu_seconds"`
	WarmCPU  float64 `json:"warm_cpu_seconds"` // from when half of the events were read
	PeakRSS  float64 `json:"peak_rss_mb"`
}

// compare runs the engines in turn on one input, and checks each output.
func compare(ctx context.Context, self, brokers string) error {
	commands := map[string]func(in, out string) *exec.Cmd{
		"flink": func(in, out string) *exec.Cmd {
			return command(ctx, "bench/flink/run", "kafka", brokers, in, out, fmt.Sprint(*events))
		},
		"weir": func(in, out string) *exec.Cmd {
			return command(ctx, self, "-events", fmt.Sprint(*events), "-cpuprofile", *profile, "weir", in, out)
		},
	}
	names := strings.Split(*engines, ",")
	for _, name := range names {
		if commands[name] == nil {
			return fmt.Errorf("the engine %q is not flink or weir", name)
		}
	}
	c, err := connect(brokers)
	if err != nil {
		return err
	}
	defer c.close()
	in, err := c.load(ctx, *events)
	if err != nil {
		return fmt.Errorf("load the input: %w", err)
	}
	want, samples := reference.Window(*events, users), map[string][]sample{}
	for range *runs {
		for _, name := range names {
			out, err := c.create(ctx)
			if err != nil {
				return err
			}
			s, err := takeSample(name, commands[name](in, out))
			if err == nil {
				err = c.check(ctx, out, want)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			samples[name] = append(samples[name], s)
		}
	}
	fmt.Printf("%d events gave %d totals with checksum %016x in every run. Medians of %d:\n\n", *events, want.Count, want.Checksum, *runs)
	printTable(os.Stdout, names, samples)
	return nil
}

func takeSample(name string, cmd *exec.Cmd) (s sample, _ error) {
	output, err := cmd.Output()
	if err != nil {
		return s, err
	}
	line := bytes.TrimSpace(output[max(0, bytes.Index(output, []byte(`{"workload"`))):]) // a JVM may print warnings first
	fmt.Fprintf(os.Stderr, "%-6s %s\n", name, line)
	return s, json.Unmarshal(line, &s)
}

func printTable(w io.Writer, names []string, samples map[string][]sample) {
	n := float64(*events)
	measures := []func(sample) float64{
		func(s sample) float64 { return n / s.CPU },
		func(s sample) float64 { return n / 2 / s.WarmCPU },
		func(s sample) float64 { return n / s.Seconds },
		func(s sample) float64 { return s.PeakRSS },
	}
	median := func(name string, measure func(sample) float64) float64 {
		var values []float64
		for _, s := range samples[name] {
			values = append(values, measure(s))
		}
		return gauge.Median(values)
	}
	fmt.Fprintln(w, "| engine | records per CPU s | the same, second half | records/s | peak RSS MB |\n|---|--:|--:|--:|--:|")
	for _, name := range names {
		fmt.Fprintf(w, "| %s |", name)
		for _, measure := range measures {
			fmt.Fprintf(w, " %.0f |", median(name, measure))
		}
		fmt.Fprintln(w)
	}
	if len(samples) == 2 {
		fmt.Fprint(w, "| weir / flink |")
		for _, measure := range measures {
			fmt.Fprintf(w, " %.2f |", median("weir", measure)/median("flink", measure))
		}
		fmt.Fprintln(w)
	}
}
