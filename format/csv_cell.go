package format

import (
	"bytes"
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/weir/weir/internal/words"
)

// A cell converts between text and a field of one type, which it reaches through
// a pointer so that no record is reflected on. Either half is nil if the type
// cannot go that way.
type cell struct {
	newParser func(*style) parser // each decoder has its own, as parsers own memory
	print     printer
	// newMaker returns a source of zero values, for pointer fields.
	newMaker func() func() unsafe.Pointer
}

type (
	parser  func(text []byte, field unsafe.Pointer) error
	printer func(s *style, dst []byte, field unsafe.Pointer) ([]byte, error)
)

// A style is the way in which a file spells values.
type style struct {
	clock    clock
	numerals numerals
}

var (
	textUnmarshaler = reflect.TypeFor[encoding.TextUnmarshaler]()
	textMarshaler   = reflect.TypeFor[encoding.TextMarshaler]()
)

// Strings and pointed-to values are carved from blocks that are never reused.
// That spares an allocation a cell, and a value that is kept pins one block.
const (
	stringBlock = 4096 // bytes
	valueBlock  = 64   // values
)

func cellOf(t reflect.Type) cell {
	switch {
	case t == reflect.TypeFor[time.Time]():
		return timeCell()
	case t == reflect.TypeFor[time.Duration]():
		return plainCell(parseDuration, func(dst []byte, d time.Duration) []byte { return append(dst, d.String()...) })
	case t.Kind() == reflect.Pointer && t.Elem().Kind() != reflect.Pointer:
		return pointerCell(cellOf(t.Elem()))
	}
	return withTextMethods(cellOfKind(t.Kind()), t)
}

func cellOfKind(kind reflect.Kind) cell {
	switch kind {
	case reflect.String:
		return stringCell()
	case reflect.Bool:
		return boolCell()
	case reflect.Int:
		return integerCell[int]()
	case reflect.Int8:
		return integerCell[int8]()
	case reflect.Int16:
		return integerCell[int16]()
	case reflect.Int32:
		return integerCell[int32]()
	case reflect.Int64:
		return integerCell[int64]()
	case reflect.Uint:
		return integerCell[uint]()
	case reflect.Uint8:
		return integerCell[uint8]()
	case reflect.Uint16:
		return integerCell[uint16]()
	case reflect.Uint32:
		return integerCell[uint32]()
	case reflect.Uint64:
		return integerCell[uint64]()
	case reflect.Float32:
		return scalarCell(parseFloat[float32], appendFloat[float32])
	case reflect.Float64:
		return float64Cell()
	case reflect.Complex64:
		return plainCell(parseComplex[complex64], appendComplex[complex64])
	case reflect.Complex128:
		return plainCell(parseComplex[complex128], appendComplex[complex128])
	}
	return cell{}
}

// scalarCell is the cell of a type in whose text surrounding spaces mean nothing.
func scalarCell[V any](parse func(*style, []byte) (V, error), format func(*style, []byte, V) []byte) cell {
	absent := fmt.Errorf("if a value may be missing, make the field a pointer (*%v)", reflect.TypeFor[V]())
	return cell{
		newParser: func(s *style) parser {
			return func(text []byte, field unsafe.Pointer) (err error) {
				if text = bytes.TrimSpace(text); len(text) == 0 {
					return fmt.Errorf("the cell is empty; %w", absent)
				}
				if *(*V)(field), err = parse(s, text); err != nil && isMissing(text) {
					return fmt.Errorf("%s stands for no value; %w", words.Excerpt(text), absent)
				}
				return err
			}
		},
		print: func(s *style, dst []byte, field unsafe.Pointer) ([]byte, error) {
			return format(s, dst, *(*V)(field)), nil
		},
		newMaker: newMaker[V],
	}
}

// plainCell is a scalarCell that is the same in every style.
func plainCell[V any](parse func([]byte) (V, error), format func([]byte, V) []byte) cell {
	return scalarCell(
		func(_ *style, text []byte) (V, error) { return parse(text) },
		func(_ *style, dst []byte, v V) []byte { return format(dst, v) })
}

// withShortCut gives the parsers of c a way round for the commonest texts. Each
// short cut calls the general parser itself, which spares the rest a call.
func withShortCut(c cell, wrap func(s *style, general parser) parser) cell {
	newGeneral := c.newParser
	c.newParser = func(s *style) parser { return wrap(s, newGeneral(s)) }
	return c
}

func timeCell() cell {
	c := scalarCell(
		func(s *style, text []byte) (time.Time, error) { return s.clock.parse(text) },
		func(s *style, dst []byte, t time.Time) []byte { return s.clock.append(dst, t) })
	return withShortCut(c, func(s *style, general parser) parser {
		if s.clock.layout != "" || s.clock.zone != time.UTC {
			return general
		}
		return func(text []byte, field unsafe.Pointer) error {
			if t, _, ok := parseISO(text); ok {
				*(*time.Time)(field) = t
				return nil
			}
			return general(text, field)
		}
	})
}

func integerCell[V integer]() cell {
	return withShortCut(scalarCell(parseInteger[V], appendInteger[V]), func(_ *style, general parser) parser {
		return func(text []byte, field unsafe.Pointer) error {
			if n, ok := shortInteger(text); ok && int64(V(n)) == n && (V(n) < 0) == (n < 0) {
				*(*V)(field) = V(n)
				return nil
			}
			return general(text, field)
		}
	})
}

func float64Cell() cell {
	return withShortCut(scalarCell(parseFloat[float64], appendFloat[float64]), func(s *style, general parser) parser {
		mark, doubt := cmp.Or(s.numerals.mark, '.'), s.numerals.pointMayGroup
		return func(text []byte, field unsafe.Pointer) error {
			if v, decimals, ok := shortFloat(text, mark); ok && (!doubt || decimals != 3) {
				*(*float64)(field) = v
				return nil
			}
			return general(text, field)
		}
	})
}

func boolCell() cell {
	return withShortCut(plainCell(parseBool, strconv.AppendBool), func(_ *style, general parser) parser {
		return func(text []byte, field unsafe.Pointer) error {
			if yes := string(text) == "true"; yes || string(text) == "false" {
				*(*bool)(field) = yes
				return nil
			}
			return general(text, field)
		}
	})
}

func stringCell() cell {
	return cell{
		newParser: newStringParser,
		print: func(_ *style, dst []byte, field unsafe.Pointer) ([]byte, error) {
			return append(dst, *(*string)(field)...), nil
		},
		newMaker: newMaker[string],
	}
}

func newStringParser(*style) parser {
	var block []byte
	var used int
	return func(text []byte, field unsafe.Pointer) error {
		if len(text) == 0 || len(text) > stringBlock/8 {
			*(*string)(field) = string(text)
			return nil
		}
		if len(text) > len(block)-used {
			block, used = make([]byte, stringBlock), 0
		}
		*(*string)(field) = unsafe.String(&block[used], len(text))
		used += copy(block[used:], text)
		return nil
	}
}

func newMaker[V any]() func() unsafe.Pointer {
	var block *[valueBlock]V
	used := valueBlock
	return func() unsafe.Pointer {
		if used == valueBlock {
			block, used = new([valueBlock]V), 0
		}
		used++
		return unsafe.Pointer(&block[used-1])
	}
}

func pointerCell(elem cell) cell {
	var c cell
	if elem.newParser != nil {
		c.newParser = func(s *style) parser {
			parse, newValue := elem.newParser(s), elem.newMaker()
			return func(text []byte, field unsafe.Pointer) error {
				var value unsafe.Pointer
				var err error
				if len(text) > 0 {
					value = newValue()
					if err = parse(text, value); err != nil && isMissing(text) {
						value, err = nil, nil // only now, as NA is also Namibia, and NaN a float
					}
				}
				*(*unsafe.Pointer)(field) = value
				return err
			}
		}
	}
	if elem.print != nil {
		c.print = func(s *style, dst []byte, field unsafe.Pointer) ([]byte, error) {
			if value := *(*unsafe.Pointer)(field); value != nil {
				return elem.print(s, dst, value)
			}
			return dst, nil
		}
	}
	return c
}

// isMissing reports whether text is how some program says that there is no value.
// A dash is not, since accountants write zero so.
func isMissing(text []byte) bool {
	text = bytes.TrimSpace(text)
	return slices.ContainsFunc(missingMarks, func(mark string) bool { return strings.EqualFold(mark, string(text)) })
}

var missingMarks = []string{"", "NA", "NULL", "N/A", "#N/A", "<NA>", "NaN", "NaT", "None", "nil", `\N`}

// withTextMethods lets the methods of t, where it has them, take the place of c.
func withTextMethods(c cell, t reflect.Type) cell {
	if reflect.PointerTo(t).Implements(textUnmarshaler) {
		read := func(text []byte, field unsafe.Pointer) error {
			if err := reflect.NewAt(t, field).Interface().(encoding.TextUnmarshaler).UnmarshalText(text); err != nil {
				return fmt.Errorf("%s is not a %v: %w", words.Excerpt(text), t, err)
			}
			return nil
		}
		c.newParser = func(*style) parser { return read }
		c.newMaker = func() func() unsafe.Pointer {
			return func() unsafe.Pointer { return reflect.New(t).UnsafePointer() }
		}
	}
	if reflect.PointerTo(t).Implements(textMarshaler) {
		c.print = func(_ *style, dst []byte, field unsafe.Pointer) ([]byte, error) {
			text, err := reflect.NewAt(t, field).Interface().(encoding.TextMarshaler).MarshalText()
			return append(dst, text...), err
		}
	}
	return c
}
