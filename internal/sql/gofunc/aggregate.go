package gofunc

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"unsafe"

	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/sql/aggregate"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/gotype"
	"github.com/weir/weir/internal/sql/row"
)

// An Aggregator is a user's steps, of which the last two may be nil.
type Aggregator[In, Acc, Out any] struct {
	Add     func(*Acc, In) error
	Result  func(*Acc) (Out, error)
	Retract func(*Acc, In) error
	Merge   func(into, from *Acc) error
}

// Resolve resolves a call.
func (a Aggregator[In, Acc, Out]) Resolve(c *Call) (aggregate.Resolved, error) {
	if a.Add == nil || a.Result == nil {
		return aggregate.Resolved{}, fmt.Errorf("%s needs Add and Result", c.Name)
	}
	if len(c.Args) != 1 {
		all, err := Gather[In](c.Env, c.Name, c.Args)
		if err != nil {
			return aggregate.Resolved{}, err
		}
		c.Args = []*expr.Expr{all}
	}
	newReader := reader[In](c, 0)
	t, newWriter := writer[Out](c)
	stored, err := gotype.Opaque(reflect.TypeFor[Acc]())
	if err := cmp.Or(c.err, err); err != nil {
		return aggregate.Resolved{}, err
	}
	encoding, err := codec.ForType(reflect.TypeFor[Acc]())
	f := &aggregate.Func{
		Name: c.Name + userMark, Detail: fmt.Sprint(stored, c.Varies), Type: t, Parts: 2,
		Retracts: a.Retract != nil, Merges: a.Merge != nil, TakesNulls: gotype.Nullable(reflect.TypeFor[In]()),
		New: func(at aggregate.Site) aggregate.Steps {
			return &steps[In, Acc, Out]{Aggregator: a, Site: at, varies: c.Varies, codec: &encoding, read: newReader(), write: newWriter()}
		},
	}
	return aggregate.Resolved{Call: aggregate.Call{Func: f, Args: c.Args}}, err
}

// A live accumulator is decoded.
type live[Acc any] struct {
	acc   Acc
	codec *codec.Untyped
}

func (l *live[Acc]) AppendBinary(dst []byte) ([]byte, error) {
	return l.codec.Append(dst, unsafe.Pointer(&l.acc))
}

// steps keeps the accumulator in its first part. If results vary, the second holds the one that was worked out at the last change.
type steps[In, Acc, Out any] struct {
	Aggregator[In, Acc, Out]
	aggregate.Site
	varies  bool
	codec   *codec.Untyped
	read    func(row.Row, int, *In) error
	write   func(*row.Builder, int, *Out) error
	builder row.Builder
}

func (s *steps[In, Acc, Out]) decode(data []byte) (l *live[Acc], err error) {
	if l = (&live[Acc]{codec: s.codec}); len(data) > 0 {
		err = s.codec.Decode(data, unsafe.Pointer(&l.acc))
	}
	return l, err
}

func (s *steps[In, Acc, Out]) own(a *aggregate.Acc) (*Acc, error) {
	part := &a.Parts[s.Part]
	if part.Live == nil {
		l, err := s.decode(part.Bytes)
		if err != nil {
			return nil, err
		}
		*part = aggregate.Part{Live: l}
	}
	return &part.Live.(*live[Acc]).acc, nil
}

func (s *steps[In, Acc, Out]) change(a *aggregate.Acc, f func(*Acc) error) error {
	acc, err := s.own(a)
	if err == nil {
		err = f(acc)
	}
	if err == nil && s.varies {
		s.builder.Begin(1)
		err = s.compute(acc, &s.builder, 0)
		a.Parts[s.Part+1] = aggregate.Part{Bytes: []byte(s.builder.End())}
	}
	return err
}

func (s *steps[In, Acc, Out]) compute(acc *Acc, b *row.Builder, field int) error {
	out, err := s.Aggregator.Result(acc)
	if err != nil {
		return err
	}
	return s.write(b, field, &out)
}

func (s *steps[In, Acc, Out]) Add(a *aggregate.Acc, r row.Row, sign int64) error {
	var in In
	if err := s.read(row.Row(strings.Clone(string(r))), s.Args[0], &in); err != nil { // what it keeps must pin no batch
		return err
	}
	step := s.Aggregator.Add
	if sign < 0 {
		step = s.Retract
	}
	return s.change(a, func(acc *Acc) error { return step(acc, in) })
}

// Merge gives the user a copy, parts of which may be kept.
func (s *steps[In, Acc, Out]) Merge(a, from *aggregate.Acc) error {
	data, err := from.Parts[s.Part].AppendBinary(nil)
	if err != nil {
		return err
	}
	other, err := s.decode(data)
	if err != nil {
		return err
	}
	return s.change(a, func(acc *Acc) error { return s.Aggregator.Merge(acc, &other.acc) })
}

func (s *steps[In, Acc, Out]) Result(a *aggregate.Acc, b *row.Builder, field int) error {
	if s.varies { // before any row there is nothing kept, and the result is NULL
		if kept := a.Parts[s.Part+1].Bytes; len(kept) > 0 {
			b.Copy(field, row.Row(kept), 0)
		}
		return nil
	}
	acc, err := s.own(a)
	if err != nil {
		return err
	}
	return s.compute(acc, b, field)
}
