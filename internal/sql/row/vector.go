package row

import (
	"math"
	"slices"

	"github.com/weir/weir/internal/sql/decimal"
	"github.com/weir/weir/internal/sql/types"
)

// A Value is the Go type of one [types.Form].
type Value interface {
	int64 | float64 | decimal.Int | string
}

// A Vector is one column of a batch. Only the slice of its form is used, and only at the positions
// that were asked for. Where Null is set, the value is anything.
type Vector struct {
	Form     types.Form
	Null     []bool
	Words    []int64
	Floats   []float64
	Decimals []decimal.Int
	Texts    []string
}

// Values returns the slice of v that holds values of type T.
func Values[T Value](v *Vector) (values []T) {
	switch p := any(&values).(type) {
	case *[]int64:
		*p = v.Words
	case *[]float64:
		*p = v.Floats
	case *[]decimal.Int:
		*p = v.Decimals
	case *[]string:
		*p = v.Texts
	}
	return values
}

// Resize makes room for n positions, and forgets what v held.
func (v *Vector) Resize(n int) {
	switch v.Null = make([]bool, n); v.Form {
	case types.AsWord:
		v.Words = make([]int64, n)
	case types.AsFloat:
		v.Floats = make([]float64, n)
	case types.AsDecimal:
		v.Decimals = make([]decimal.Int, n)
	case types.AsText:
		v.Texts = make([]string, n)
	}
}

// Load sets the selected positions to a field of the rows at those positions.
func (v *Vector) Load(rows []Row, field int, sel []int32) {
	null := v.Null[:len(rows)]
	switch v.Form {
	case types.AsWord:
		words := v.Words[:len(rows)]
		for _, i := range sel {
			s := rows[i].slot(field)
			null[i], words[i] = s[0] == tagNull, int64(s.word())
		}
	case types.AsText:
		texts := v.Texts[:len(rows)]
		for _, i := range sel {
			null[i], texts[i] = rows[i].IsNull(field), rows[i].Text(field)
		}
	default:
		for _, i := range sel {
			v.Set(i, rows[i], field)
		}
	}
}

// Set sets position i to a field of r.
func (v *Vector) Set(i int32, r Row, field int) {
	switch v.Null[i] = r.IsNull(field); v.Form {
	case types.AsWord:
		v.Words[i] = r.Word(field)
	case types.AsFloat:
		v.Floats[i] = r.Float(field)
	case types.AsDecimal:
		v.Decimals[i] = r.Decimal(field)
	case types.AsText:
		v.Texts[i] = r.Text(field)
	}
}

// CopyFrom sets the selected positions to those of a vector of the same form.
func (v *Vector) CopyFrom(from *Vector, sel []int32) {
	copyAt(v.Null, from.Null, sel)
	switch v.Form {
	case types.AsWord:
		copyAt(v.Words, from.Words, sel)
	case types.AsFloat:
		copyAt(v.Floats, from.Floats, sel)
	case types.AsDecimal:
		copyAt(v.Decimals, from.Decimals, sel)
	case types.AsText:
		copyAt(v.Texts, from.Texts, sel)
	}
}

func copyAt[T any](to, from []T, sel []int32) {
	from = from[:len(to)]
	for _, i := range sel {
		to[i] = from[i]
	}
}

// SetFrom sets a field to position i of v.
func (b *Builder) SetFrom(field int, v *Vector, i int32) {
	switch {
	case v.Null[i]:
		b.SetNull(field)
	case v.Form == types.AsWord:
		b.SetWord(field, v.Words[i])
	case v.Form == types.AsFloat:
		b.SetFloat(field, v.Floats[i])
	case v.Form == types.AsDecimal:
		b.SetDecimal(field, v.Decimals[i])
	default:
		b.SetText(field, v.Texts[i])
	}
}

// A Packer turns vectors into rows, a column at a time.
type Packer struct {
	arena        Arena
	starts, ends []int // of each row in the batch's bytes; an end is where its next text goes
	rows         []Row
}

// packRun is few enough rows to stay in the nearest cache from one column to the next.
const packRun = 64

// Pack returns one row for each selected position, in a slice that the next call reuses.
func (p *Packer) Pack(columns []*Vector, sel []int32) []Row {
	n, fixed := len(sel), len(columns)*slotSize
	p.starts, p.ends, p.rows = slices.Grow(p.starts[:0], n)[:n], slices.Grow(p.ends[:0], n)[:n], slices.Grow(p.rows[:0], n)[:n]
	starts, ends := p.starts, p.ends
	clear(ends)
	for _, v := range columns {
		v.measure(ends, sel)
	}
	total := 0
	for j, beyond := range ends {
		starts[j], ends[j] = total, total+fixed
		total += fixed + beyond
	}
	out := p.arena.Take(total)
	for from := 0; from < n; from += packRun {
		to := min(from+packRun, n)
		for field, v := range columns {
			v.pack(out, field*slotSize, starts[from:to], ends[from:to], sel[from:to])
		}
	}
	all := Row(Seal(out))
	for j := range p.rows {
		p.rows[j] = all[starts[j]:ends[j]]
	}
	return p.rows
}

// measure adds what each value needs beyond its field.
func (v *Vector) measure(sizes []int, sel []int32) {
	switch v.Form {
	case types.AsText:
		texts, null, sizes := v.Texts, v.Null[:len(v.Texts)], sizes[:len(sel)]
		for j, i := range sel {
			if n := len(texts[i]); n > maxInline && !null[i] {
				sizes[j] += n
			}
		}
	case types.AsDecimal:
		for j, i := range sel {
			if _, small := v.Decimals[i].Int64(); !small && !v.Null[i] {
				sizes[j] += 16
			}
		}
	}
}

func (v *Vector) pack(out []byte, offset int, starts, ends []int, sel []int32) {
	null, starts, ends := v.Null, starts[:len(sel)], ends[:len(sel)]
	spill := func(j, n int) []byte {
		put(out[starts[j]+offset:], tagBeyond, uint64(ends[j]-starts[j])|uint64(n)<<32)
		ends[j] += n
		return out[ends[j]-n:]
	}
	switch v.Form {
	case types.AsWord:
		words, fields := v.Words[:len(null)], out[offset:]
		for j, i := range sel {
			if !null[i] {
				put(fields[starts[j]:], tagWord, uint64(words[i]))
			}
		}
	case types.AsFloat:
		for j, i := range sel {
			if !null[i] {
				put(out[starts[j]+offset:], tagWord, math.Float64bits(v.Floats[i]))
			}
		}
	case types.AsDecimal:
		for j, i := range sel {
			if small, ok := v.Decimals[i].Int64(); !null[i] && ok {
				put(out[starts[j]+offset:], tagWord, uint64(small))
			} else if !null[i] {
				putWide(spill(j, 16), v.Decimals[i])
			}
		}
	case types.AsText:
		texts := v.Texts[:len(null)]
		for j, i := range sel {
			if text := texts[i]; !null[i] && len(text) > maxInline {
				copy(spill(j, len(text)), text)
			} else if !null[i] {
				slot := out[starts[j]+offset:]
				slot[0] = tagInline + byte(copy(slot[1:], text))
			}
		}
	}
}
