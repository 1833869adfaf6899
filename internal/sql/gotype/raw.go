package gotype

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"reflect"
	"unsafe"

	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

func rawWriter(g reflect.Type) (writer, error) {
	c, err := codec.ForType(g)
	var buf []byte
	return func(b *row.Builder, i int, p unsafe.Pointer) (err error) {
		if buf, err = c.Append(buf[:0], p); len(buf) > row.MaxSize {
			return errTooLarge
		}
		b.SetBytes(i, buf)
		return err
	}, err
}

func rawReader(g reflect.Type) (reader, error) {
	c, err := codec.ForType(g)
	var buf []byte
	return func(r row.Row, i int, p unsafe.Pointer) error {
		buf = append(buf[:0], r.Text(i)...)
		return c.Decode(buf, p)
	}, err
}

// Opaque returns the RAW type of g. It names g's encoding too, so that state of another version of g is refused.
func Opaque(g reflect.Type) (types.Type, error) {
	c, err := codec.ForType(g)
	if err != nil {
		return types.Type{}, fmt.Errorf("the Go type %v cannot be stored in a column: %w", g, err)
	}
	schema, err := json.Marshal(c.Schema)
	return types.Type{Kind: types.Raw, GoType: fmt.Sprintf("%s %08x", qualifiedName(g), crc32.ChecksumIEEE(schema))}, err
}
