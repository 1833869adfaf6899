package main

import (
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed queries/*.sql
var texts embed.FS

// A query is a file of queries/, and the number of events to run it on.
type query struct {
	name   string
	events uint64
}

// The sizes are smallest where every bid stays in state, which Flink has on its heap.
// There is no q6, since Flink cannot run it.
var queries = []query{
	{"q0", 50e6}, {"q1", 50e6}, {"q2", 50e6}, {"q3", 50e6}, {"q4", 4e6}, {"q5", 20e6}, {"q7", 4e6}, {"q8", 50e6},
	{"q9", 4e6}, {"q10", 5e6}, {"q11", 10e6}, {"q12", 20e6}, {"q13", 50e6}, {"q14", 50e6}, {"q15", 10e6},
	{"q16", 4e6}, {"q17", 10e6}, {"q18", 4e6}, {"q19", 4e6}, {"q20", 4e6}, {"q21", 20e6}, {"q22", 20e6},
}

// choose returns the queries in a list with commas, or all for an empty one. Zero events leaves each its own size.
func choose(list string, events uint64) ([]query, error) {
	chosen := slices.Clone(queries)
	if list != "" {
		chosen = nil
		for name := range strings.SplitSeq(list, ",") {
			at := slices.IndexFunc(queries, func(q query) bool { return q.name == name })
			if at < 0 {
				return nil, fmt.Errorf("there is no query %q; want q0 to q22, but not q6", name)
			}
			chosen = append(chosen, queries[at])
		}
	}
	for i := range chosen {
		if events > 0 {
			chosen[i].events = events
		}
	}
	return chosen, nil
}

// script returns the text that both engines run. Any files go under dir.
func (q query) script(dir string, s settings) (string, error) {
	ddl, err := texts.ReadFile("queries/ddl.sql")
	if err != nil {
		return "", err
	}
	insert, err := texts.ReadFile("queries/" + q.name + ".sql")
	fill := strings.NewReplacer("${events}", fmt.Sprint(q.events), "${output}", escape(q.output(dir)))
	return fill.Replace(string(ddl)) + s.statements() + fill.Replace(string(insert)), err
}

func (q query) output(dir string) string { return filepath.Join(dir, q.name) }

// complete gives a sample the answer in the query's files, if it wrote any.
func (q query) complete(s sample, dir string) (_ sample, err error) {
	if _, missing := os.Stat(q.output(dir)); missing == nil {
		s.answer, err = readFiles(q.output(dir))
	}
	return s, err
}

func escape(literal string) string { return strings.ReplaceAll(literal, "'", "''") }

// settings are the values of --set, each KEY=VALUE with perhaps an engine and a colon in front.
type settings []string

func (s *settings) add(setting string) error {
	if key, _, ok := strings.Cut(setting, "="); !ok || key == "" || strings.Contains(setting, "\n") {
		return fmt.Errorf("want KEY=VALUE on one line, not %q", setting)
	}
	*s = append(*s, setting)
	return nil
}

// of returns the settings that apply to an engine, without its name.
func (s settings) of(engine string) (own settings) {
	for _, setting := range s {
		setting = strings.TrimPrefix(setting, engine+":")
		if !strings.HasPrefix(setting, "weir:") && !strings.HasPrefix(setting, "flink:") {
			own = append(own, setting)
		}
	}
	return own
}

// statements sets SQL's own options. They follow those of ddl.sql, and so replace them.
func (s settings) statements() (script string) {
	for _, setting := range s {
		if key, value, _ := strings.Cut(escape(setting), "="); strings.HasPrefix(key, "table.") {
			script += fmt.Sprintf("SET '%s' = '%s';\n", key, value)
		}
	}
	return script
}

// keys returns the options that are not SQL's.
func (s settings) keys() map[string]string {
	keys := map[string]string{}
	for _, setting := range s {
		if key, value, _ := strings.Cut(setting, "="); !strings.HasPrefix(key, "table.") {
			keys[key] = value
		}
	}
	return keys
}
