package formats

import (
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

// A jsonReader sets field i to the value at which its scanner stands.
type jsonReader func(b *row.Builder, i int) error

func (o *jsonOptions) reader(s *jsonScanner, t types.Type) jsonReader {
	var present jsonReader
	switch t.Kind {
	case types.Row:
		present = nested(s, t, '{', o.objectReader(s, t.Fields))
	case types.Array:
		present = nested(s, t, '[', o.arrayReader(s, t))
	case types.Map:
		present = nested(s, t, '{', o.mapReader(s, t))
	default:
		present = o.scalarReader(s, t)
	}
	return func(b *row.Builder, i int) error {
		if s.null() {
			b.SetNull(i)
			return nil
		}
		start := s.at
		err := present(b, i)
		if err != nil && o.lenient { // then only broken syntax is an error
			b.SetNull(i)
			s.at = start
			_, err = s.value(0)
		}
		return err
	}
}

func nested(s *jsonScanner, t types.Type, opening byte, read func() (row.Row, error)) jsonReader {
	return func(b *row.Builder, i int) error {
		if s.peek() != opening {
			text, err := s.value(0)
			if err != nil {
				return err
			}
			return invalid(text, t)
		}
		r, err := read()
		b.SetRow(i, r)
		return err
	}
}

func (o *jsonOptions) scalarReader(s *jsonScanner, t types.Type) jsonReader {
	parse := newParser(t, o.zone)
	fromText := func(b *row.Builder, i int) error {
		c := s.peek()
		text, err := s.value(0)
		if err != nil {
			return err
		}
		if c == '{' || c == '[' {
			text = s.compact(text)
		}
		return parse(text, b, i)
	}
	switch {
	case t.Kind == types.Date && o.numericDates:
		return numeric(s, fromText, func(text string, _ bool, b *row.Builder, i int) error {
			days, err := strconv.ParseInt(text, 10, 64)
			if err != nil {
				return invalid(text, t)
			}
			return setDate(days, b, i)
		})
	case t.Kind.IsInteger():
		set := integerSetter(t)
		return numeric(s, fromText, func(text string, whole bool, b *row.Builder, i int) error {
			if whole {
				return parse(text, b, i)
			}
			f, err := strconv.ParseFloat(text, 64)
			if err != nil || math.Abs(f) >= 1<<63 {
				return outOfRange(text, t)
			}
			return set(int64(f), b, i) // as Flink drops the fraction
		})
	}
	return fromText
}

// numeric reads numbers in a way of their own.
func numeric(s *jsonScanner, other jsonReader, set func(text string, whole bool, b *row.Builder, i int) error) jsonReader {
	return func(b *row.Builder, i int) error {
		if c := s.peek(); c != '-' && !isDigit(c) {
			return other(b, i)
		}
		text, whole, err := s.number()
		if err != nil {
			return err
		}
		return set(text, whole, b, i)
	}
}

var errMissingField = errors.New("the field is missing, and 'fail-on-missing-field' is set")

func (o *jsonOptions) objectReader(s *jsonScanner, fields []types.Field) func() (row.Row, error) {
	readers, seen, indexes := make([]jsonReader, len(fields)), make([]bool, len(fields)), map[string]int{}
	for i, f := range fields {
		readers[i], indexes[f.Name] = o.reader(s, f.Type), i
	}
	var b row.Builder
	return func() (row.Row, error) {
		b.Begin(len(fields))
		clear(seen)
		more, err := s.more(true, '}')
		for next := 0; more; more, err = s.more(false, '}') {
			key, err := s.key()
			if err != nil {
				return "", err
			}
			i, known := next, true // members tend to come in the order of the columns
			if next == len(fields) || key != fields[next].Name {
				i, known = indexes[key]
			}
			if !known {
				if _, err := s.value(0); err != nil {
					return "", err
				}
				continue
			}
			if err := readers[i](&b, i); err != nil {
				return "", within(fields[i].Name, err)
			}
			next, seen[i] = i+1, true
		}
		if err == nil && o.needsFields && slices.Contains(seen, false) {
			err = within(fields[slices.Index(seen, false)].Name, errMissingField)
		}
		return b.End(), err
	}
}

func (o *jsonOptions) arrayReader(s *jsonScanner, t types.Type) func() (row.Row, error) {
	element := o.reader(s, t.Elem())
	var b row.Builder
	return func() (row.Row, error) {
		b.Begin(1)
		more, err := s.more(true, ']')
		for ; more; more, err = s.more(false, ']') {
			if err := element(&b, b.Grow(1)); err != nil {
				return "", err
			}
		}
		return b.EndArray(), err
	}
}

func (o *jsonOptions) mapReader(s *jsonScanner, t types.Type) func() (row.Row, error) {
	parseKey, value := newParser(t.Key(), o.zone), o.reader(s, t.Elem())
	var b row.Builder
	return func() (row.Row, error) {
		b.Begin(1)
		more, err := s.more(true, '}')
		for ; more; more, err = s.more(false, '}') {
			i := b.Grow(2)
			key, err := s.key()
			if err == nil {
				err = parseKey(key, &b, i)
			}
			if err == nil {
				err = value(&b, i+1)
			}
			if err != nil {
				return "", err
			}
		}
		return b.EndMap(t.Key()), err
	}
}
