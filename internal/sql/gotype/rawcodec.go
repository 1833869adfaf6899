package gotype

import (
	"fmt"
	"math/big"
	"net/netip"
	"reflect"
	"unsafe"

	"github.com/weir/weir/internal/codec"
)

// A rawCodec is a codec without its type parameter.
type rawCodec struct {
	Append func(dst []byte, p unsafe.Pointer) ([]byte, error)
	Decode func(data []byte, p unsafe.Pointer) error
}

// rawCodecs are listed, because a codec can be had only for a type that is known when compiling.
var rawCodecs = map[reflect.Type]func() (rawCodec, error){
	reflect.TypeFor[big.Int]():        rawCodecFor[big.Int],
	reflect.TypeFor[netip.Addr]():     rawCodecFor[netip.Addr],
	reflect.TypeFor[netip.AddrPort](): rawCodecFor[netip.AddrPort],
	reflect.TypeFor[netip.Prefix]():   rawCodecFor[netip.Prefix],
	reflect.TypeFor[complex64]():      rawCodecFor[complex64],
	reflect.TypeFor[complex128]():     rawCodecFor[complex128],
}

func rawCodecOf(g reflect.Type) (rawCodec, error) {
	if compile, ok := rawCodecs[g]; ok {
		return compile()
	}
	return rawCodec{}, fmt.Errorf("the Go type %v cannot be stored in a column", g)
}

func rawCodecFor[T any]() (rawCodec, error) {
	c, err := codec.For[T]()
	if err != nil {
		return rawCodec{}, err
	}
	decode, err := c.Decoder(c.Schema())
	return rawCodec{
		func(dst []byte, p unsafe.Pointer) ([]byte, error) { return c.Append(dst, (*T)(p)) },
		func(data []byte, p unsafe.Pointer) error { return decode(data, (*T)(p)) },
	}, err
}
