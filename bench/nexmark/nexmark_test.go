package main

import (
	"encoding/json"
	"maps"
	"os"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// recorded returns Flink's answers, which go run ./bench/nexmark --record renews.
func recorded(t *testing.T) (answers map[string]answer) {
	t.Helper()
	text, err := os.ReadFile("testdata/answers.json")
	must(t, err)
	must(t, json.Unmarshal(text, &answers))
	return answers
}

func TestWeirGivesFlinksAnswers(t *testing.T) {
	answers := recorded(t)
	for _, q := range queries {
		t.Run(q.name, func(t *testing.T) {
			t.Parallel()
			q, dir := query{q.name, recordedEvents}, t.TempDir()
			got, err := runWeir(t.Context(), q, dir, nil)
			must(t, err)
			got, err = q.complete(got, dir)
			must(t, err)
			if want := answers[q.name]; got.answer != want || want.Count == 0 {
				t.Errorf("got %v, want %v", got.answer, want)
			}
		})
	}
}

// If this fails too, the fault is in a generator or a hash, and not in SQL.
func TestGeneratorsAgree(t *testing.T) {
	var room parts
	var bids, tallies answer
	g := newGenerator()
	for index := range uint64(recordedEvents) {
		room.clear(1)
		if b := g.event(index, &room).Bid; b != nil {
			bids.add(hash(0).fold(b.Auction).fold(b.Bidder).fold(b.Price).fold(b.DateTime.UnixMilli()).fold(hashText(b.Extra)), 1)
			tallies.add(hash(0).fold(b.Bidder), 1)
		}
	}
	answers := recorded(t)
	for name, got := range map[string]answer{"q0": bids, "q12": tallies} {
		if got != answers[name] {
			t.Errorf("%s: got %v, want %v", name, got, answers[name])
		}
	}
}

func TestTable(t *testing.T) {
	one, other := answer{1, 1}, answer{1, 2}
	var table strings.Builder
	printTable(&table, []comparison{
		{query{"q0", 1e6}, []sample{{"", 9e6, 9e6, one}, {"", 1e6, 1e6, one}, {"", 8e6, 7e6, one}}, []sample{{"", 0.5e6, 1e6, one}}},
		{query{"q1", 2e5}, []sample{{"", 4e6, 4e6, one}}, []sample{{"", 2e6, 1e6, other}}},
	})
	const want = `| q0 | 1M | 8.00M | 7.00M | 0.50M | 1.00M | 8.0 | agree |
| q1 | 0.2M | 4.00M | 4.00M | 2.00M | 1.00M | 2.0 | DIFFER |
| Geometric mean | | | | | | 4.0 | |
`
	if !strings.HasSuffix(table.String(), want) {
		t.Errorf("got\n%swant it to end with\n%s", &table, want)
	}
}

func TestSettingsReachTheirEngine(t *testing.T) {
	o, err := parseOptions(strings.Fields("--set a=1 --set weir:b=2 --set flink:c=3 --set table.d=it's --set flink:table.e=5"))
	must(t, err)
	set := o.set.of("weir")
	if got := set.keys(); !maps.Equal(got, map[string]string{"a": "1", "b": "2"}) {
		t.Errorf("the keys are %v", got)
	}
	if got := set.statements(); got != "SET 'table.d' = 'it''s';\n" {
		t.Errorf("the statements are %q", got)
	}
}

func TestBadArguments(t *testing.T) {
	for args, want := range map[string]string{
		"--queries q3,q6":               `no query "q6"`,
		"--engine spark":                `"spark"`,
		"--runs 0":                      "at least one run",
		"--events 3":                    "50 events",
		"q3":                            "no arguments",
		"--record --events 1000":        "no other flag",
		"--engine flink --cpuprofile p": "needs Weir",
	} {
		if _, err := parseOptions(strings.Fields(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %s", args, err, want)
		}
	}
}
