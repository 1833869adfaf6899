// Package footprint estimates the memory that a value refers to.
//
// It samples large collections and stops after a fixed number of steps, so cycles are safe and the cost is bounded.
package footprint

import (
	"reflect"
	"time"
)

const (
	// samples is how many elements stand for all of a slice or a map.
	samples = 8
	// maxVisits bounds the work for one value, which may have cycles.
	maxVisits = 1024
)

// Of returns about how many bytes *v keeps alive, besides its own.
func Of[T any](v *T) int {
	visits := maxVisits
	return beyond(reflect.ValueOf(v).Elem(), &visits)
}

func beyond(v reflect.Value, visits *int) (size int) {
	if *visits--; *visits < 0 {
		return 0
	}
	switch t := v.Type(); v.Kind() {
	case reflect.String:
		return (v.Len() + 7) &^ 7
	case reflect.Pointer, reflect.Interface:
		if v.IsNil() {
			return 0
		}
		return int(v.Elem().Type().Size()) + beyond(v.Elem(), visits)
	case reflect.Struct:
		for i := 0; i < v.NumField() && t != reflect.TypeFor[time.Time](); i++ { // times share their zones
			size += beyond(v.Field(i), visits)
		}
	case reflect.Slice:
		return v.Cap()*int(t.Elem().Size()) + elements(v, visits)
	case reflect.Array:
		return elements(v, visits)
	case reflect.Map:
		seen := 0
		for it := v.MapRange(); seen < samples && it.Next(); seen++ {
			size += beyond(it.Key(), visits) + beyond(it.Value(), visits)
		}
		if seen > 0 { // a map is about half full, and has room for eight at least
			size = size*v.Len()/seen + max(2*v.Len(), 8)*int(t.Key().Size()+t.Elem().Size()+1) + 48
		}
	default:
	}
	return size
}

func elements(v reflect.Value, visits *int) (size int) {
	seen := min(v.Len(), samples)
	for i := range seen {
		size += beyond(v.Index(i*v.Len()/seen), visits)
	}
	return size * v.Len() / max(seen, 1)
}
