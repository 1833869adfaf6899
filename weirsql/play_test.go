package weirsql_test

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/weirsql"
	"github.com/weir/weir/weirtest"
)

// tables are those that a play can feed. Only the play moves their watermarks.
const tables = `
	CREATE TABLE shape (
		k STRING, v BIGINT, ts TIMESTAMP_LTZ(3), pt AS PROCTIME(), WATERMARK FOR ts AS ts - INTERVAL '99' DAY
	) WITH ('connector' = 'played');
	CREATE TABLE a LIKE shape;
	CREATE TABLE b LIKE shape;
	CREATE TABLE changing WITH ('changes' = 'retractions') LIKE shape;
	CREATE TABLE upserts (PRIMARY KEY (k) NOT ENFORCED) WITH ('changes' = 'upserts') LIKE shape;
`

type event struct {
	K  string
	V  *int64
	TS time.Time
}

// session returns one that has the tables. Their sources stand in for those of a play.
func session(job *weir.Job) *weirsql.Session {
	s := weirsql.New(job)
	weirsql.RegisterSource(s, "played", func(t *weirsql.Table) (weirsql.Source[event], error) {
		if kind := t.Option("changes", ""); kind != "" {
			return weirsql.Source[event]{Changes: inproc.FromSlice[weirsql.Change[event]](nil), Upserts: kind == "upserts"}, nil
		}
		return weirsql.Source[event]{Inserts: inproc.FromSlice[event](nil)}, nil
	})
	s.Exec(tables)
	return s
}

// A play runs a query step by step. Each line of its script is one of these:
//
//	TABLE +I KEY VALUE [TIME]   a change; or -D, -U or +U
//	TABLE until TIME            a watermark
//	TABLE idle
//	advance DURATION
//	checkpoint
//	end
//	entries N                   checks the size of all keyed state
//	late N                      checks the count of late rows
//
// After => come the changes that it must cause, and after ~> those that it must cause in any order.
type play struct {
	sql    string
	setup  func(*weirsql.Session)
	inputs map[string]input
	// operators are the keyed ones of the latest build.
	operators []string
}

// An input is a source of events, or of changes to them.
type input interface {
	weirtest.Option
	Watermark(time.Time)
	Idle()
}

func query(sql string) *play { return &play{sql: sql} }

var operatorName = regexp.MustCompile(`([a-z-]+-[0-9a-f]{12}):`)

func (p *play) build(job *weir.Job) {
	s := session(job)
	if p.setup != nil {
		p.setup(s)
	}
	sql := lastOf(s, p.sql)
	weirtest.Write(changes(s, sql), "out")
	plan, _ := s.Explain(sql) // changes has reported any mistake
	p.operators = nil
	for _, match := range operatorName.FindAllStringSubmatch(plan, -1) {
		p.operators = append(p.operators, match[1])
	}
}

// options returns an input for each table that a script feeds.
func (p *play) options(script string) (all []weirtest.Option) {
	p.inputs = map[string]input{}
	for line := range strings.Lines(script) {
		if name, _, _ := strings.Cut(strings.TrimSpace(line), " "); strings.Contains(tables, "TABLE "+name+" ") && p.inputs[name] == nil {
			if p.inputs[name] = weirtest.Input[event](name); name == "changing" || name == "upserts" {
				p.inputs[name] = weirtest.Input[weirsql.Change[event]](name)
			}
			all = append(all, p.inputs[name])
		}
	}
	return all
}

// run checks each step of a script.
func (p *play) run(t *testing.T, script string) {
	t.Helper()
	weirtest.Run(t, p.build, func(job *weirtest.Job) { p.check(t, job, script) }, p.options(script)...)
}

// verify also checks that the script leaves the same table through crashes and rescales, on any backend.
func (p *play) verify(t *testing.T, script string) {
	t.Helper()
	if p.run(t, script); t.Failed() {
		return
	}
	weirtest.Verify(t, p.build, func(s *weirtest.Script) {
		for line := range strings.Lines(script) {
			p.feed(t, strings.Fields(arrow.Split(line, 2)[0]), s.Advance)
		}
	}, append(p.options(script), weirtest.Seed(uint64(len(script))), weirtest.Trials(3), weirtest.Compare("out", sameTable))...)
}

func sameTable(want, got []string) error {
	wanted, err1 := tableAfter(want)
	found, err2 := tableAfter(got)
	if err := cmp.Or(err1, err2); err != nil || maps.Equal(wanted, found) {
		return err
	}
	return fmt.Errorf("the table is %v, and undisturbed %v", found, wanted)
}

var arrow = regexp.MustCompile(`[=~]>`)

func (p *play) check(t *testing.T, job *weirtest.Job, script string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(script)) {
		parts := append(arrow.Split(line, 2), "")
		step := strings.Fields(parts[0])
		var count int
		switch step[0] {
		case "checkpoint":
			job.Checkpoint()
		case "end":
			job.End()
		case "late":
			count = int(job.Stats().Late)
		case "entries":
			for _, name := range p.operators {
				count += job.Entries(name)
			}
		default:
			if !p.feed(t, step, job.Advance) {
				t.Fatalf("%q is no step", line)
			}
		}
		if (step[0] == "late" || step[0] == "entries") && strconv.Itoa(count) != step[1] {
			t.Errorf("%s: got %d", strings.TrimSpace(line), count)
		}
		got, want := weirtest.Take[string](job, "out"), strings.Fields(parts[1])
		if strings.Contains(line, "~>") {
			got, want = sorted(got), sorted(want)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s\n%s: got %s", p.sql, strings.TrimSpace(line), strings.Join(got, " "))
		}
	}
}

var kinds = map[string]weirsql.Kind{"+I": weirsql.Insert, "-D": weirsql.Delete, "-U": weirsql.UpdateBefore, "+U": weirsql.UpdateAfter}

// feed takes a step if it is one of input or of the clock.
func (p *play) feed(t *testing.T, step []string, advance func(time.Duration)) (taken bool) {
	t.Helper()
	duration := func(text string) time.Duration {
		d, err := time.ParseDuration(text)
		must(t, err)
		return d
	}
	switch {
	case len(step) < 2:
		return false
	case step[0] == "advance":
		advance(duration(step[1]))
	case p.inputs[step[0]] == nil:
		return false
	case step[1] == "until":
		p.inputs[step[0]].Watermark(epoch.Add(duration(step[2])))
	case step[1] == "idle":
		p.inputs[step[0]].Idle()
	default:
		e := event{K: step[2], TS: epoch.Add(duration(append(step, "0s")[4]))}
		if v, err := strconv.ParseInt(step[3], 10, 64); err == nil {
			e.V = &v
		}
		switch in := p.inputs[step[0]].(type) {
		case *weirtest.Source[event]:
			in.SendAt(e.TS, e)
		case *weirtest.Source[weirsql.Change[event]]:
			in.SendAt(e.TS, weirsql.Change[event]{Row: e, Kind: kinds[step[1]]})
		}
	}
	return true
}

// refusal returns why a script over the tables cannot run.
func refusal(t *testing.T, script string) error {
	_, err := collect(t, func(job *weir.Job, _ *weirsql.Session) *weir.Stream[string] { return changes(session(job), script) })
	return err
}
