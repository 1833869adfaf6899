package connectors_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/sql/types"
)

func generated(t types.Type, options ...string) tab {
	d := tab{connector: "datagen", columns: []types.Field{{Name: "x", Type: t}}}.with("number-of-rows=300")
	for _, option := range options {
		d = d.with("fields.x." + option)
	}
	return d
}

func TestDatagenGivesAllValuesAndNoOthers(t *testing.T) {
	wide := strings.Repeat("9", 37)
	for want, d := range map[string]tab{
		"FALSE TRUE":             generated(types.Of(types.Boolean)),
		"-1 0 1 NULL":            generated(integer, "min=-1", "max=1", "null-rate=0.2"),
		"126 127":                generated(types.Of(types.TinyInt), "min=126"),
		"-0.01 0.00 0.01":        generated(types.DecimalOf(5, 2), "min=-0.01", "max=0.01"),
		wide + "8 " + wide + "9": generated(types.DecimalOf(38, 0), "min="+wide+"8"),
		"1.5":                    generated(types.Of(types.Float), "min=1.5", "max=1.5"),
		"[7, 7]":                 generated(types.ArrayOf(integer), "length=2", "element.min=7", "element.max=7"),
		"{1=(NULL, NULL)}":       generated(types.MapOf(integer, types.RowOf(idName...)), "key.min=1", "key.max=1", "value.id.null-rate=1", "value.name.null-rate=1"),
		"10 9":                   generated(str, "kind=sequence", "start=9", "end=10"),
		"1.0 2.0":                generated(types.DecimalOf(2, 1), "kind=sequence", "start=1", "end=2"),
		"9223372036854775807":    generated(types.Of(types.BigInt), "kind=sequence", "start=9223372036854775807", "end=9223372036854775807"),

		"0 1 2 3 4 5 6 7 8 9 a b c d e f": generated(types.Type{Kind: types.String, Precision: 1, Fixed: true}),
	} {
		got := strings.Join(slices.Compact(sorted(d.read(t))), " ")
		same(t, []string{strings.ReplaceAll(got, "+I ", "")}, want)
	}
}

func TestDatagenRepeatsAtAnyParallelism(t *testing.T) {
	d := generated(types.RowOf(
		types.Field{Name: "s", Type: str}, types.Field{Name: "n", Type: types.Of(types.BigInt)},
		types.Field{Name: "d", Type: types.DecimalOf(38, 4)}, types.Field{Name: "a", Type: types.ArrayOf(types.Of(types.Double))},
	), "s.var-len=true")
	lines := slices.Compact(sorted(d.read(t)))
	if same(t, sorted(d.with("scan.parallelism=3").read(t)), lines...); len(lines) != 300 {
		t.Errorf("%d different rows", len(lines))
	}
	if source, err := datagen.source(); err != nil || source.Bounded || source.Rate != 10000 {
		t.Errorf("by default it is %+v, %v", source, err)
	}
}

func TestDatagenTimesAreRecent(t *testing.T) {
	from := time.Now().Add(-time.Hour - time.Second).UnixMicro()
	records, err := generated(types.TimeOf(types.TimestampLTZ, 0), "max-past=1 h").records(t)
	must(t, err)
	seen := map[int64]bool{}
	for _, r := range records {
		at := r.Tail.Word(0)
		if seen[at] = true; at < from || at > time.Now().UnixMicro() || at%1e6 != 0 {
			t.Fatalf("the time %v", time.UnixMicro(at))
		}
	}
	if len(seen) < 200 {
		t.Errorf("%d different times", len(seen))
	}
}
