package operator

import (
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/sql/row"
)

// An Unnest repeats Tail for each element of the array or map in Head. The new Head is the element,
// or a key and its value, and then its position.
type Unnest struct {
	Map bool
	// Outer keeps a record for which there is none, with NULLs.
	Outer bool
}

// Add implements [Operator].
func (o Unnest) Add(at Site) Stream {
	return chain(at, at.Inputs[0], func(_ *engine.Context, out *output) engine.Receiver[row.Record] {
		var b row.Builder
		width := 1
		if o.Map {
			width = 2
		}
		none := row.Nulls(width + 1)
		return func(records []row.Record, times []int64) {
			for i, r := range records {
				all, n := r.Head.Row(0), 0
				if !r.Head.IsNull(0) {
					n = all.Len()
				}
				if r.Head = none; n == 0 && o.Outer {
					out.EmitAt(r, times[i])
				}
				for k := range n {
					b.Begin(width + 1)
					for field := range width {
						b.Copy(field, all, 1+k*width+field)
					}
					b.SetWord(width, int64(k+1))
					r.Head = b.End()
					out.EmitAt(r, times[i])
				}
			}
		}
	})
}
