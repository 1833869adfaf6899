package aggregate

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

// These functions keep values as they are, each as a row of one field.

func single(b *row.Builder, r row.Row, field int) row.Row {
	b.Begin(1)
	b.Copy(0, r, field)
	return b.End()
}

// A preference says whether a field should replace the value that is held.
type preference func(r row.Row, field int, held row.Row) bool

func always(replace bool) preference { return func(row.Row, int, row.Row) bool { return replace } }

// beyond prefers the greater value, or with sign -1 the lesser.
func beyond(t types.Type, sign int) preference {
	if t.Kind == types.String || t.Kind == types.Bytes {
		return func(r row.Row, field int, held row.Row) bool { return cmp.Compare(r.Text(field), held.Text(0)) == sign }
	}
	var a, b []byte
	return func(r row.Row, field int, held row.Row) bool {
		a, b = row.AppendOrdered(a[:0], r, field, t), row.AppendOrdered(b[:0], held, 0, t)
		return bytes.Compare(a, b) == sign
	}
}

// chosen keeps one value.
type chosen struct {
	Site
	prefers preference
	builder row.Builder
}

func (c *chosen) held(a *Acc) row.Row { return row.Row(row.Seal(a.Parts[c.Part].Bytes)) }

func (c *chosen) offer(a *Acc, r row.Row, field int) {
	if held, p := c.held(a), &a.Parts[c.Part]; held == "" || c.prefers(r, field, held) {
		p.Bytes = append(p.Bytes[:0], single(&c.builder, r, field)...)
	}
}

func (c *chosen) Add(a *Acc, r row.Row, _ int64) error { c.offer(a, r, c.Args[0]); return nil }

func (c *chosen) Merge(a, from *Acc) error {
	if other := c.held(from); other != "" {
		c.offer(a, other, 0)
	}
	return nil
}

func (c *chosen) Result(a *Acc, b *row.Builder, field int) error {
	if held := c.held(a); held != "" {
		b.Copy(field, held, 0)
	}
	return nil
}

// A list keeps all values in order, each after its length, and makes its result from them.
type list struct {
	Site
	summary summary
	builder row.Builder
}

// A summary sets a field from one or more values. It may use inner as it likes.
type summary func(values iter.Seq[row.Row], inner, b *row.Builder, field int) error

func listOf(name string, t types.Type, s summary) *Func {
	return &Func{Name: name, Type: t, Parts: 1, Retracts: true, Merges: true, New: func(at Site) Steps { return &list{Site: at, summary: s} }}
}

func (l *list) values(a *Acc) iter.Seq[row.Row] {
	return func(yield func(row.Row) bool) {
		for rest := a.Parts[l.Part].Bytes; len(rest) > 0; {
			n := 4 + binary.LittleEndian.Uint32(rest)
			if !yield(row.Row(row.Seal(rest[4:n]))) {
				return
			}
			rest = rest[n:]
		}
	}
}

func (l *list) Add(a *Acc, r row.Row, sign int64) error {
	p, value := &a.Parts[l.Part], single(&l.builder, r, l.Args[0])
	if sign > 0 {
		p.Bytes = append(binary.LittleEndian.AppendUint32(p.Bytes, uint32(len(value))), value...)
		return bounded(p)
	}
	at := 0
	for held := range l.values(a) {
		if held == value {
			p.Bytes = slices.Delete(p.Bytes, at, at+4+len(held))
			break
		}
		at += 4 + len(held)
	}
	return nil
}

func bounded(p *Part) error {
	if len(p.Bytes) > row.MaxSize {
		return fmt.Errorf("the values of one group take more than %d MiB", row.MaxSize>>20)
	}
	return nil
}

func (l *list) Merge(a, from *Acc) error {
	p := &a.Parts[l.Part]
	p.Bytes = append(p.Bytes, from.Parts[l.Part].Bytes...)
	return bounded(p)
}

func (l *list) Result(a *Acc, b *row.Builder, field int) error {
	if len(a.Parts[l.Part].Bytes) == 0 {
		return nil
	}
	return l.summary(l.values(a), &l.builder, b, field)
}

func endOf(last bool) summary {
	return func(values iter.Seq[row.Row], _, b *row.Builder, field int) error {
		for v := range values {
			if b.Copy(field, v, 0); !last {
				break
			}
		}
		return nil
	}
}

func only(values iter.Seq[row.Row], _, b *row.Builder, field int) error {
	seen := false
	for v := range values {
		if b.Copy(field, v, 0); seen {
			return errors.New("a subquery that stands for one value has more than one row")
		}
		seen = true
	}
	return nil
}

func array(values iter.Seq[row.Row], inner, b *row.Builder, field int) error {
	inner.Begin(1)
	for v := range values {
		inner.Copy(inner.Grow(1), v, 0)
	}
	b.SetRow(field, inner.EndArray())
	return nil
}

func multiset(t types.Type) summary {
	return func(values iter.Seq[row.Row], inner, b *row.Builder, field int) error {
		counts := map[row.Row]int64{}
		for v := range values {
			counts[v]++
		}
		inner.Begin(1)
		for v, n := range counts {
			at := inner.Grow(2)
			inner.Copy(at, v, 0)
			inner.SetWord(at+1, n)
		}
		b.SetRow(field, inner.EndMap(t))
		return nil
	}
}

func joined(separator string) summary {
	return func(values iter.Seq[row.Row], _, b *row.Builder, field int) error {
		var all strings.Builder
		for v := range values {
			all.WriteString(separator)
			if all.WriteString(v.Text(0)); all.Len() > row.MaxSize {
				return fmt.Errorf("the result takes more than %d MiB", row.MaxSize>>20)
			}
		}
		b.SetText(field, all.String()[len(separator):])
		return nil
	}
}
