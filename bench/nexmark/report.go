package main

import (
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/weir/weir/bench/internal/gauge"
)

// A comparison holds the runs of one query. An engine that did not run has none.
type comparison struct {
	query
	weir, flink []sample
}

// check fails unless every run gave the same answer.
func (c comparison) check() error {
	all := slices.Concat(c.weir, c.flink)
	if !slices.ContainsFunc(all, func(s sample) bool { return s.answer != all[0].answer }) {
		return nil
	}
	answers := func(samples []sample) (list []string) {
		for _, s := range samples {
			list = append(list, s.String())
		}
		return list
	}
	return fmt.Errorf("%s: the answers differ: Weir gave %q, and Flink %q", c.name, answers(c.weir), answers(c.flink))
}

// medians returns the rates of the whole run and of its second half, or NaN without samples.
func medians(samples []sample) (whole, warm float64) {
	if len(samples) == 0 {
		return math.NaN(), math.NaN()
	}
	var wholes, warms []float64
	for _, s := range samples {
		wholes, warms = append(wholes, s.Rate), append(warms, s.WarmRate)
	}
	return gauge.Median(wholes), gauge.Median(warms)
}

// printTable sets Weir's whole run against the better of Flink's whole run and its second half.
func printTable(w io.Writer, done []comparison) {
	cell := func(format string, x float64) string {
		if math.IsNaN(x) {
			return ""
		}
		return fmt.Sprintf(format, x)
	}
	rate := func(x float64) string { return cell("%.2fM", x/1e6) }

	fmt.Fprintln(w, "| Query | Events | Weir, events/s | second half | Flink, events/s | second half | Ratio | Answers |")
	fmt.Fprintln(w, "|---|--:|--:|--:|--:|--:|--:|---|")
	var logs float64
	for _, c := range done {
		weir, warmWeir := medians(c.weir)
		flink, warmFlink := medians(c.flink)
		ratio, verdict := weir/max(flink, warmFlink), "agree"
		if c.check() != nil {
			verdict = "DIFFER"
		} else if math.IsNaN(ratio) {
			verdict = "one engine"
		}
		fmt.Fprintf(w, "| %s | %gM | %s | %s | %s | %s | %s | %s |\n", c.name, float64(c.events)/1e6,
			rate(weir), rate(warmWeir), rate(flink), rate(warmFlink), cell("%.1f", ratio), verdict)
		logs += math.Log(ratio)
	}
	if mean := math.Exp(logs / float64(len(done))); !math.IsNaN(mean) {
		fmt.Fprintf(w, "| Geometric mean | | | | | | %.1f | |\n", mean)
	}
}
