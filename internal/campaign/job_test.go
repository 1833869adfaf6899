package campaign

import (
	"fmt"
	"strings"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector"
	"github.com/weir/weir/connector/generate"
	"github.com/weir/weir/internal/fault"
)

// An item has a note that follows from its number, so damage to either shows.
type item struct {
	N    int64
	Note string
}

func itemOf(n int64) item {
	return item{n, "the quick brown fox jumps over the lazy dog"[n%7 : 7+n%31]}
}

func (v item) check() error {
	if v.N < 0 || v != itemOf(v.N) {
		return fault.Permanentf("a damaged item: %+v", v)
	}
	return nil
}

// A recipe describes a job. Its pipelines have nothing in common, so they fail apart.
type recipe struct {
	total     int64
	rate      float64
	pipelines []pipeline
}

type pipeline struct {
	splits  int
	keys    int64
	aligned bool
	stages  []stage
}

func randomRecipe(d *dice, total int64, rate float64) recipe {
	r := recipe{total: total, rate: rate}
	for range pick(d, 1, 1, 1, 2) {
		p := pipeline{splits: 1 + d.below(4), keys: pick[int64](d, 1, 6, 41, 200), aligned: d.oneIn(6)}
		for range pick(d, 0, 1, 1, 1, 2, 2, 3) {
			p.stages = append(p.stages, pick(d, stages...))
		}
		if d.oneIn(4) {
			p.stages = append(p.stages, stage{"buffer", buffer})
		}
		r.pipelines = append(r.pipelines, p)
	}
	return r
}

func (r recipe) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%d items", r.total)
	for _, p := range r.pipelines {
		fmt.Fprintf(&b, "; %d splits, %d keys, aligned %v", p.splits, p.keys, p.aligned)
		for _, s := range p.stages {
			b.WriteString(" > " + s.name)
		}
	}
	return b.String()
}

// build returns the job. Each item passes through meddle before each stage and the sink.
func (r recipe) build(sink func(pipeline int) connector.Sink[item], meddle func(item) (item, error)) func(*weir.Job) {
	return func(job *weir.Job) {
		for i, p := range r.pipelines {
			name := fmt.Sprint("p", i)
			timing := weir.EventTime(func(v item) time.Time { return time.UnixMilli(1e12 + 10*(v.N-v.N*7%5)) }, 50*time.Millisecond)
			if p.aligned {
				timing = timing.Aligned(name, time.Second)
			}
			s := weir.Read(job, name+" in", weir.Throttle(generate.Source(r.total, itemOf, generate.Splits(p.splits)), r.rate), timing)
			for j, stage := range p.stages {
				s = stage.add(site{job, fmt.Sprint(name, " ", j, " ", stage.name), p.keys}, weir.TryMap(s, meddle))
			}
			weir.Write(weir.TryMap(s, meddle), name+" out", sink(i))
		}
	}
}

func harmless(v item) (item, error) { return v, nil }

// A tally counts the output of one pipeline.
type tally []bool

func (t tally) add(items []item) error {
	for _, v := range items {
		if err := v.check(); err != nil {
			return err
		}
		if v.N >= int64(len(t)) || t[v.N] {
			return fmt.Errorf("%d is repeated, or one too many", v.N)
		}
		t[v.N] = true
	}
	return nil
}

func (t tally) missing() error {
	var lost []int
	for n, seen := range t {
		if !seen {
			lost = append(lost, n)
		}
	}
	if len(lost) > 0 {
		return fmt.Errorf("%d of %d are lost: %v", len(lost), len(t), lost[:min(len(lost), 20)])
	}
	return nil
}
