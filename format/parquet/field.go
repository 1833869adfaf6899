package parquet

import (
	"reflect"
	"slices"
	"strings"
	"time"
)

var timeType = reflect.TypeFor[time.Time]()

// A field is one of a struct that stands for a column.
type field struct {
	reflect.StructField
	column  string
	options []string
}

func fieldsOf(t reflect.Type) (fields []field) {
	for _, f := range reflect.VisibleFields(t) {
		tag := f.Tag.Get("parquet")
		if f.Anonymous || !f.IsExported() || tag == "-" {
			continue
		}
		words := strings.Split(tag, ",")
		if words[0] == "" {
			words[0] = f.Name
		}
		fields = append(fields, field{f, words[0], words[1:]})
	}
	return fields
}

func (f field) has(option string) bool { return slices.Contains(f.options, option) }
