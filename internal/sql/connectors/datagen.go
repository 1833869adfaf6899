package connectors

import (
	"math/rand/v2"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/connector/generate"
	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/table"
	"github.com/weir/weir/internal/sql/types"
)

// A draw is what one reader makes the values of a row from.
type draw struct {
	*rand.Rand               // seeded by the table and the index
	index      int64         // of the row
	now, local int64         // the instant, and the clock in the table's zone
	builders   []row.Builder // one for each level of nesting
	scratch    []byte
}

// A generator sets field i of a row.
type generator func(d *draw, b *row.Builder, i int)

// A datagen is a table of made-up rows, while its options are read.
type datagen struct {
	*table.Spec
	rows   int64
	levels int
}

func datagenSource(spec *table.Spec) (table.Source, error) {
	o := spec.Options
	g := &datagen{Spec: spec, rows: o.Int("number-of-rows", generate.Forever, 0)}
	whole, size := g.row(o.Under("fields."), spec.Columns, 0)
	if size > row.MaxSize {
		o.Refuse("fields.#.length", "a row could have more than %d MiB", row.MaxSize>>20)
	}
	subtasks, seed := max(parallelism(o, "scan.parallelism"), 1), xxhash.Sum64String(spec.Name)
	indexes := generate.Source(g.rows, func(i int64) int64 { return i }, generate.Splits(subtasks))
	source := table.Adapt(indexes, func() table.Converter[int64, row.Record] {
		var pcg rand.PCG
		d, zone := &draw{Rand: rand.New(&pcg), builders: make([]row.Builder, g.levels)}, calendar.In(spec.Zone)
		return func(in *connector.Batch[int64], out *batch, _ func(int) string) error {
			d.now = time.Now().UnixMilli() * calendar.Milli
			d.local = zone.Local(d.now)
			for _, d.index = range in.Records {
				// Neighbouring seeds give related numbers, so the index is scrambled by a first round.
				pcg.Seed(seed, uint64(d.index))
				pcg.Seed(pcg.Uint64(), pcg.Uint64())
				out.Records = append(out.Records, row.Record{Tail: whole(d)})
			}
			return nil
		}
	})
	return table.Source{Source: source, Bounded: g.rows != generate.Forever, Rate: float64(o.Int("rows-per-second", 10000, 1)), Parallelism: subtasks}, nil
}

// fieldSize is about the bytes that a value takes, apart from its text.
const fieldSize = 9

// row returns what makes a row of fields at some level of nesting, and its greatest size.
func (g *datagen) row(o *table.Options, fields []types.Field, level int) (_ func(*draw) row.Row, size float64) {
	g.levels = max(g.levels, level+1)
	generators := make([]generator, len(fields))
	for i, f := range fields {
		var more float64
		generators[i], more = g.field(o.Under(f.Name+"."), f.Type, level)
		size += fieldSize + more
	}
	return func(d *draw) row.Row {
		b := &d.builders[level]
		b.Begin(len(generators))
		for i, generate := range generators {
			generate(d, b, i)
		}
		return b.End()
	}, size
}

// field returns the generator that a field's options ask for, and the greatest size of its text.
func (g *datagen) field(o *table.Options, t types.Type, level int) (generator, float64) {
	if o.Choice("kind", "random", "sequence") == "sequence" {
		return g.sequence(o, t), 0
	}
	value, size := g.random(o, t, level)
	rate := table.Parsed(o, "null-rate", 0, parseRate)
	if rate == 0 {
		return value, size
	}
	return func(d *draw, b *row.Builder, i int) {
		if d.Float64() >= rate {
			value(d, b, i)
		}
	}, size
}

// collection returns the generator of an array or a map.
func (g *datagen) collection(o *table.Options, t types.Type, level int) (generator, float64) {
	g.levels = max(g.levels, level+1)
	length, size := o.Int("length", 3, 0), 0.0
	var entry []generator
	for i, name := range map[types.Kind][]string{types.Array: {"element."}, types.Map: {"key.", "value."}}[t.Kind] {
		generate, more := g.field(o.Under(name), t.Fields[i].Type, level)
		entry, size = append(entry, generate), size+fieldSize+more
	}
	return func(d *draw, outer *row.Builder, i int) {
		b := &d.builders[level]
		b.Begin(1)
		for range length {
			for _, generate := range entry {
				generate(d, b, b.Grow(1))
			}
		}
		if t.Kind == types.Map {
			outer.SetRow(i, b.EndMap(t.Key()))
		} else {
			outer.SetRow(i, b.EndArray())
		}
	}, float64(length) * size
}
