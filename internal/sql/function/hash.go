package function

import (
	"crypto/md5"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"hash"
	"math"
	"unicode/utf16"

	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

var digests = map[string]func() hash.Hash{
	"MD5": md5.New, "SHA1": sha1.New, "SHA224": sha256.New224, "SHA256": sha256.New, "SHA384": sha512.New384, "SHA512": sha512.New,
}

func init() {
	for name, digest := range digests {
		declare(name, "STRING|BYTES", func(c fitted) (*expr.Expr, error) {
			return c.yields(sqlString, digestKernel(func(*operands) (hash.Hash, error) { return digest(), nil }))
		})
	}
	declare("SHA2", "STRING|BYTES, INT", func(c fitted) (*expr.Expr, error) {
		if bits := c.args[1]; bits.Op == expr.Constant && !bits.IsNull() {
			if _, err := newSHA2(bits.Value.Word(0)); err != nil {
				return nil, err
			}
		}
		return c.yields(sqlString, digestKernel(func(a *operands) (hash.Hash, error) { return newSHA2(a.word(1)) }))
	})
	declare("HASH_CODE", "STRING|BOOLEAN|NUMBER|DATETIME", javaHashCode)
	declare("UUID", "", func(c fitted) (*expr.Expr, error) {
		c.stability = expr.Volatile
		return rowwise(c, sqlString, randomUUID)
	})
}

func newSHA2(bits int64) (hash.Hash, error) {
	if digest := digests[fmt.Sprint("SHA", bits)]; digest != nil && bits > 1 {
		return digest(), nil
	}
	return nil, fmt.Errorf("SHA2 takes 224, 256, 384 or 512 bits, not %d", bits)
}

// digestKernel keeps one digest for as long as argument 1, if there is one, asks for its size.
func digestKernel(create func(*operands) (hash.Hash, error)) func() expr.Kernel {
	return func() expr.Kernel {
		var a operands
		var h hash.Hash
		return expr.Strict(func(args []*row.Vector, i int32) (_ string, err error) {
			if a.args, a.i = args, i; h == nil || a.has(1) && a.word(1) != 8*int64(h.Size()) {
				if h, err = create(&a); err != nil {
					return "", err
				}
			}
			h.Reset()
			h.Write(a.bytes(0))
			a.buf = h.Sum(a.buf[:0])
			return row.Seal(hex.AppendEncode(a.arena.Take(2 * len(a.buf))[:0], a.buf)), nil
		})
	}
}

func javaHashCode(c fitted) (*expr.Expr, error) {
	fold := func(bits uint64) int32 { return int32(bits ^ bits>>32) }
	var code func(a *operands) int32
	switch c.args[0].Type.Kind {
	case types.String:
		code = func(a *operands) (h int32) {
			for _, r := range a.text(0) {
				for _, unit := range utf16.AppendRune(make([]uint16, 0, 2), r) {
					h = 31*h + int32(unit)
				}
			}
			return max(h, -h) // Flink drops the sign for strings alone
		}
	case types.Boolean:
		code = func(a *operands) int32 { return 1237 - 6*int32(a.word(0)) }
	case types.BigInt:
		code = func(a *operands) int32 { return fold(uint64(a.word(0))) }
	case types.Time:
		code = func(a *operands) int32 { return int32(a.word(0) / calendar.Milli) }
	case types.Timestamp, types.TimestampLTZ:
		code = func(a *operands) int32 {
			millis := calendar.FloorDiv(a.word(0), calendar.Milli)
			return 31*fold(uint64(millis)) + int32(a.word(0)-millis*calendar.Milli)*1000
		}
	case types.Float:
		code = func(a *operands) int32 { return int32(math.Float32bits(float32(a.args[0].Floats[a.i]))) }
	case types.Double:
		code = func(a *operands) int32 { return fold(math.Float64bits(a.args[0].Floats[a.i])) }
	case types.Decimal:
		scale := int32(c.args[0].Type.Scale)
		code = func(a *operands) (h int32) {
			d, sign := a.args[0].Decimals[a.i], int32(1)
			if d.Hi < 0 {
				d, sign = d.Neg(), -1
			}
			for _, limb := range [...]uint64{uint64(d.Hi) >> 32, uint64(d.Hi), d.Lo >> 32, d.Lo} {
				h = 31*h + int32(limb)
			}
			return 31*sign*h + scale
		}
	default:
		code = func(a *operands) int32 { return int32(a.word(0)) }
	}
	return rowwise(c, sqlInt, func(a *operands) (int64, error) { return int64(code(a)), nil })
}

func randomUUID(a *operands) (string, error) {
	var id [16]byte
	if _, err := rand.Read(id[:]); err != nil {
		return "", err
	}
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80 // version 4
	buf := hex.AppendEncode(a.buf, id[:4])
	for _, group := range [...][]byte{id[4:6], id[6:8], id[8:10], id[10:]} {
		buf = hex.AppendEncode(append(buf, '-'), group)
	}
	return a.keep(buf)
}
