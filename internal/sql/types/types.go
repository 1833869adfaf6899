// Package types describes SQL's types, and how each is held.
//
// Every type admits NULL. NOT NULL belongs to a table's column.
package types

import (
	"fmt"
	"slices"
	"strings"
)

// A Kind is a type without its parameters.
type Kind uint8

// The kinds, and what a value of each is. Numbers are in order of width.
const (
	Null         Kind = iota // of a bare NULL; a word
	Boolean                  // a word, 0 or 1
	TinyInt                  // a word, within the range of the kind
	SmallInt                 // likewise
	Int                      // likewise
	BigInt                   // a word
	Decimal                  // a decimal.Int, to be divided by ten to the power of Scale
	Float                    // a float64 that a float32 holds exactly
	Double                   // a float64
	String                   // text, in UTF-8
	Bytes                    // text
	Date                     // a word: days since 1970
	Time                     // a word: microseconds since midnight
	Timestamp                // a word: microseconds since 1970 on a clock without a zone
	TimestampLTZ             // a word: microseconds since 1970 in UTC
	Months                   // a word: an interval of months
	Duration                 // a word: an interval of microseconds
	Array                    // text: a row.Row that is an array
	Map                      // text: a row.Row that is a map
	Row                      // text: a row.Row
	Raw                      // text: a Go value in its codec's encoding
)

var names = [...]string{
	"NULL", "BOOLEAN", "TINYINT", "SMALLINT", "INT", "BIGINT", "DECIMAL", "FLOAT", "DOUBLE", "STRING", "BYTES", "DATE", "TIME",
	"TIMESTAMP", "TIMESTAMP_LTZ", "INTERVAL YEAR TO MONTH", "INTERVAL DAY TO SECOND", "ARRAY", "MAP", "ROW", "RAW",
}

func (k Kind) String() string { return names[k] }

// IsInteger reports whether k is TINYINT, SMALLINT, INT or BIGINT.
func (k Kind) IsInteger() bool { return TinyInt <= k && k <= BigInt }

// IsNumber reports whether k is an integer, DECIMAL, FLOAT or DOUBLE.
func (k Kind) IsNumber() bool { return TinyInt <= k && k <= Double }

// IsTimestamp reports whether k is TIMESTAMP or TIMESTAMP_LTZ.
func (k Kind) IsTimestamp() bool { return k == Timestamp || k == TimestampLTZ }

// Range returns the least and the greatest value of an integer kind.
func (k Kind) Range() (least, greatest int64) {
	least = -1 << (8<<(k-TinyInt) - 1)
	return least, ^least
}

// A Form is the Go type that holds a kind's values.
type Form uint8

// The forms.
const (
	AsWord    Form = iota // int64
	AsFloat               // float64
	AsDecimal             // decimal.Int
	AsText                // string
)

// Form returns how values of k are held.
func (k Kind) Form() Form {
	switch k {
	case Float, Double:
		return AsFloat
	case Decimal:
		return AsDecimal
	case String, Bytes, Array, Map, Row, Raw:
		return AsText
	}
	return AsWord
}

// The greatest precisions.
const (
	MaxDigits        = 38
	MaxTimePrecision = 6
)

// A Type is a SQL type. It is never changed once made.
type Type struct {
	Kind Kind
	// Precision is the digits of a Decimal, or those of a second in a Time or a timestamp. Of
	// a String or Bytes it is the greatest length, or zero for any.
	Precision int
	Scale     int
	Fixed     bool    // CHAR or BINARY, which a cast pads
	Fields    []Field // of a Row; the element of an Array; the key and the value of a Map
	Counts    bool    // of a Map that is a MULTISET
	GoType    string  // of a Raw
}

// A Field is a part of a type.
type Field struct {
	Name string
	Type Type
}

// Of returns the type of a kind that needs no parameters.
func Of(k Kind) Type { return Type{Kind: k} }

// DecimalOf returns DECIMAL(precision, scale).
func DecimalOf(precision, scale int) Type {
	return Type{Kind: Decimal, Precision: precision, Scale: scale}
}

// TimeOf returns a TIME, TIMESTAMP or TIMESTAMP_LTZ.
func TimeOf(k Kind, precision int) Type { return Type{Kind: k, Precision: precision} }

// ArrayOf returns ARRAY<element>.
func ArrayOf(element Type) Type { return Type{Kind: Array, Fields: []Field{{Type: element}}} }

// MultisetOf returns MULTISET<element>, which is a map to INT in all but UNNEST.
func MultisetOf(element Type) Type {
	t := MapOf(element, Of(Int))
	t.Counts = true
	return t
}

// MapOf returns MAP<key, value>.
func MapOf(key, value Type) Type { return Type{Kind: Map, Fields: []Field{{Type: key}, {Type: value}}} }

// RowOf returns ROW<fields>.
func RowOf(fields ...Field) Type { return Type{Kind: Row, Fields: fields} }

// Key returns the type of a map's keys.
func (t Type) Key() Type { return t.Fields[0].Type }

// Elem returns the type of an array's elements, or of a map's values.
func (t Type) Elem() Type { return t.Fields[len(t.Fields)-1].Type }

// Equal reports whether t and o are one type. Rows whose fields have other names are not.
func (t Type) Equal(o Type) bool {
	return t.Kind == o.Kind && t.Precision == o.Precision && t.Scale == o.Scale && t.Fixed == o.Fixed && t.GoType == o.GoType &&
		slices.EqualFunc(t.Fields, o.Fields, func(a, b Field) bool { return a.Name == b.Name && a.Type.Equal(b.Type) })
}

// Ordered reports whether values of t can be sorted.
func (t Type) Ordered() bool {
	return t.Kind != Map && t.Kind != Raw && !slices.ContainsFunc(t.Fields, func(f Field) bool { return !f.Type.Ordered() })
}

// String spells t as SQL does. It is part of operators' identities, and so never changes.
func (t Type) String() string {
	switch t.Kind {
	case Decimal:
		return fmt.Sprintf("DECIMAL(%d, %d)", t.Precision, t.Scale)
	case Time, Timestamp, TimestampLTZ:
		return fmt.Sprintf("%v(%d)", t.Kind, t.Precision)
	case String, Bytes:
		if t.Precision == 0 {
			break
		}
		name := map[Kind]string{String: "CHAR", Bytes: "BINARY"}[t.Kind]
		if !t.Fixed {
			name = "VAR" + name
		}
		return fmt.Sprintf("%s(%d)", name, t.Precision)
	case Array, Map, Row:
		parts := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			parts[i] = strings.TrimPrefix(f.Name+" "+f.Type.String(), " ")
		}
		return fmt.Sprintf("%v<%s>", t.Kind, strings.Join(parts, ", "))
	case Raw:
		return fmt.Sprintf("RAW('%s')", t.GoType)
	}
	return t.Kind.String()
}
