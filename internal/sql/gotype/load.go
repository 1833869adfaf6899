package gotype

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/text"
	"github.com/weir/weir/internal/sql/types"
)

// A Loader reads the columns of a batch of Go values straight into vectors. So no row is made of
// them, and a column that no expression reads costs nothing.
type Loader[T any] struct {
	// Batch is what the kernels read. Each element must begin with a record.
	Batch []T

	compiler
	record  reflect.Type
	columns []*expr.Expr
}

// NewLoader returns a loader, for one goroutine, of elements that begin with a record of a type
// that [RowWriter] has accepted for the columns.
func NewLoader[T any](record reflect.Type, columns []*expr.Expr) *Loader[T] {
	return &Loader[T]{record: record, columns: columns}
}

// An address is the way from a record to a value: the offset of each pointer to follow, and then its own.
type address struct {
	pointers []uintptr
	offset   uintptr
	goType   reflect.Type
	// entry is the key, if the value is one of a map[string]any.
	entry *string
	name  string
}

// find returns the address of a column, or of a field of one that is a struct.
func (l *Loader[T]) find(e *expr.Expr) (a address, ok bool) {
	var fields []types.Field
	i := expr.Index(l.columns, e)
	if i >= 0 {
		a.goType = l.record
		for _, c := range l.columns {
			fields = append(fields, types.Field{Name: c.Name, Type: c.Type})
		}
	} else if e.Is("FIELD") {
		if a, ok = l.find(e.Args[0]); !ok || classOf(a.goType) != structClass {
			return a, false
		}
		i, _ = strconv.Atoi(e.Func.Detail)
		fields, a.name = e.Args[0].Type.Fields, a.name+"."
	} else {
		return a, false
	}
	links, _ := writerLinks(a.goType, fields, "")
	if isRecordMap(a.goType) {
		a.entry = &fields[i].Name
	}
	a.offset, a.goType, a.name = a.offset+links[i].offset, links[i].goType, a.name+fields[i].Name
	for classOf(a.goType) == pointerClass {
		a.pointers, a.offset, a.goType = append(slices.Clip(a.pointers), a.offset), 0, a.goType.Elem()
	}
	return a, true
}

// in returns where a record's value is, or nil if a pointer on the way is.
func (a *address) in(p unsafe.Pointer) unsafe.Pointer {
	for _, offset := range a.pointers {
		if p = pointerAt(unsafe.Add(p, offset)); p == nil {
			return nil
		}
	}
	return unsafe.Add(p, a.offset)
}

// Kernel returns what loads an expression from the batch, or nil if it is no part of a record.
func (l *Loader[T]) Kernel(e *expr.Expr) expr.Kernel {
	a, ok := l.find(e)
	if !ok {
		return nil
	}
	write, _ := l.writer(a.goType, e.Type)
	if a.entry != nil {
		write = fromEntry(*a.entry, write)
	}
	load, stride := plainLoad(a.goType, e.Type), unsafe.Sizeof(*new(T))
	var b row.Builder
	var rest []int32
	return func(_ []*row.Vector, out *row.Vector, sel []int32) (int32, error) {
		first := unsafe.Pointer(unsafe.SliceData(l.Batch))
		if load != nil && len(a.pointers) <= 1 {
			rest = load(a.span(first, stride), out, sel, rest[:0])
			sel = rest
		}
		for _, i := range sel {
			b.Begin(1)
			if p := a.in(unsafe.Add(first, uintptr(i)*stride)); p != nil {
				if err := write(&b, 0, p); err != nil {
					return i, fmt.Errorf("column %q: %w", a.name, err)
				}
			}
			out.Set(i, b.End(), 0)
		}
		return 0, nil
	}
}

// A span is one value of each element of a batch, with at most one pointer on the way.
type span struct {
	first          unsafe.Pointer
	stride, offset uintptr
	indirect       bool
}

func (a *address) span(first unsafe.Pointer, stride uintptr) span {
	if len(a.pointers) == 0 {
		return span{first, stride, a.offset, false}
	}
	return span{unsafe.Add(first, a.pointers[0]), stride, a.offset, true}
}

// at returns nil if the pointer is.
func (s span) at(i int32) unsafe.Pointer {
	p := unsafe.Add(s.first, uintptr(i)*s.stride)
	if s.indirect {
		if p = *(*unsafe.Pointer)(p); p == nil {
			return nil
		}
	}
	return unsafe.Add(p, s.offset)
}

// A load sets the selected positions, and appends to rest those that it leaves to the general way.
type load func(s span, out *row.Vector, sel, rest []int32) []int32

// plainLoad returns a loop for values that are held in Go much as they are in a vector, or nil.
func plainLoad(g reflect.Type, t types.Type) load {
	switch class := classOf(g); {
	case class == stringClass && t.Kind == types.String:
		return loadStrings
	case class == timeClass && t.Kind.IsTimestamp():
		return loadTimes(t.Precision)
	case class == floatClass && g.Kind() == reflect.Float64 && t.Kind == types.Double:
		return loadFloats
	case class != integerClass || !t.Kind.IsInteger():
		return nil
	}
	return map[reflect.Kind]load{reflect.Int64: loadIntegers[int64](t), reflect.Int: loadIntegers[int](t), reflect.Int32: loadIntegers[int32](t)}[g.Kind()]
}

func loadIntegers[N int | int32 | int64](t types.Type) load {
	least, greatest := t.Kind.Range()
	return func(s span, out *row.Vector, sel, rest []int32) []int32 {
		null, words := out.Null, out.Words[:len(out.Null)]
		for _, i := range sel {
			p := (*N)(s.at(i))
			if null[i] = p == nil; p != nil {
				if words[i] = int64(*p); int64(*p) < least || int64(*p) > greatest {
					rest = append(rest, i)
				}
			}
		}
		return rest
	}
}

func loadFloats(s span, out *row.Vector, sel, rest []int32) []int32 {
	for _, i := range sel {
		p := (*float64)(s.at(i))
		if out.Null[i] = p == nil; p != nil {
			out.Floats[i] = *p
		}
	}
	return rest
}

func loadStrings(s span, out *row.Vector, sel, rest []int32) []int32 {
	null, texts := out.Null, out.Texts[:len(out.Null)]
	for _, i := range sel {
		p := (*string)(s.at(i))
		if null[i] = p == nil; p != nil {
			if texts[i] = *p; len(*p) > row.MaxSize || !utf8.ValidString(*p) {
				rest = append(rest, i)
			}
		}
	}
	return rest
}

func loadTimes(precision int) load {
	return func(s span, out *row.Vector, sel, rest []int32) []int32 {
		null, words := out.Null, out.Words[:len(out.Null)]
		for _, i := range sel {
			p := (*time.Time)(s.at(i))
			if null[i] = p == nil; p == nil {
				continue
			}
			switch seconds := p.Unix(); {
			case seconds < 0 || seconds > maxSecond:
				rest = append(rest, i)
			case precision == 3: // which spares a division
				words[i] = p.UnixMilli() * calendar.Milli
			default:
				words[i] = text.Truncate(p.UnixMicro(), precision)
			}
		}
		return rest
	}
}
