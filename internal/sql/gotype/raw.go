package gotype

import (
	"reflect"
	"unsafe"

	"github.com/weir/weir/internal/sql/row"
)

func rawWriter(g reflect.Type) (writer, error) {
	c, err := rawCodecOf(g)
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
	c, err := rawCodecOf(g)
	var buf []byte
	return func(r row.Row, i int, p unsafe.Pointer) error {
		buf = append(buf[:0], r.Text(i)...)
		return c.Decode(buf, p)
	}, err
}
