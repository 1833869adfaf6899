package avro

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/hamba/avro/v2"
)

// resolve returns the step that turns the writer's values into the reader's, by the
// section "Schema Resolution" of Avro's specification. The library's own does not
// end on a recursive schema, nor cope with a field that has become optional.
// Without a reader, values keep their schema, and the copier is told which it is.
func resolve(writer, reader avro.Schema) (step, error) {
	if reader == nil {
		same, err := resolve(writer, writer)
		return func(c *copier) { c.writer = writer; same(c) }, err
	}
	return resolver{}.resolve(writer, reader)
}

// A resolver remembers pairs of records, which may contain themselves.
type resolver map[[2]*avro.RecordSchema]*recordPlan

func (z resolver) resolve(writer, reader avro.Schema) (step, error) {
	writer, reader = deref(writer), deref(reader)
	if union, ok := writer.(*avro.UnionSchema); ok {
		return z.fromUnion(union, reader)
	}
	if union, ok := reader.(*avro.UnionSchema); ok {
		return z.toUnion(writer, union)
	}
	// The specification ignores logical types, but microseconds are not milliseconds.
	from, to := logicalOf(writer), logicalOf(reader)
	if !sameType(writer, reader) && promotion(writer, reader) == nil || from != to && from != "" && to != "" {
		return nil, misfit(writer, reader)
	}
	switch w := writer.(type) {
	case *avro.RecordSchema:
		return z.record(w, reader.(*avro.RecordSchema))
	case *avro.EnumSchema:
		return enumStep(w, reader.(*avro.EnumSchema)), nil
	case *avro.FixedSchema:
		return fixedStep(w.Size()), nil
	case *avro.ArraySchema:
		item, err := z.resolve(w.Items(), reader.(*avro.ArraySchema).Items())
		return func(c *copier) { c.blocks(item) }, err
	case *avro.MapSchema:
		value, err := z.resolve(w.Values(), reader.(*avro.MapSchema).Values())
		entry := func(c *copier) { copyString(c); value(c) }
		return func(c *copier) { c.blocks(entry) }, err
	}
	return promotion(writer, reader), nil
}

func misfit(writer, reader avro.Schema) error {
	err := fmt.Errorf("%s cannot be read as %s", describe(writer), describe(reader))
	if w, named := writer.(avro.NamedSchema); named && w.Type() == reader.Type() && !sameName(w, reader.(avro.NamedSchema)) {
		return fmt.Errorf("%w; if they are the same, give the latter the alias %q", err, w.FullName())
	}
	return err
}

func sameType(writer, reader avro.Schema) bool {
	if writer.Type() != reader.Type() {
		return false
	}
	if w, ok := writer.(*avro.FixedSchema); ok && w.Size() != reader.(*avro.FixedSchema).Size() {
		return false
	}
	w, named := writer.(avro.NamedSchema)
	return !named || sameName(w, reader.(avro.NamedSchema))
}

func sameName(writer, reader avro.NamedSchema) bool {
	return writer.Name() == reader.Name() || slices.Contains(reader.Aliases(), writer.FullName())
}

// promotion returns the step between two primitive types, or nil if there is none.
func promotion(writer, reader avro.Schema) step {
	return primitives[[2]avro.Type{writer.Type(), reader.Type()}]
}

var primitives = map[[2]avro.Type]step{
	{avro.Null, avro.Null}:       func(*copier) {},
	{avro.Boolean, avro.Boolean}: fixedStep(1),
	{avro.Int, avro.Int}:         func(c *copier) { c.putLong(c.int()) },
	{avro.Int, avro.Long}:        func(c *copier) { c.putLong(c.int()) },
	{avro.Int, avro.Float}:       func(c *copier) { c.out = appendFloat(c.out, float32(c.int())) },
	{avro.Int, avro.Double}:      func(c *copier) { c.out = appendDouble(c.out, float64(c.int())) },
	{avro.Long, avro.Long}:       func(c *copier) { c.putLong(c.long()) },
	{avro.Long, avro.Float}:      func(c *copier) { c.out = appendFloat(c.out, float32(c.long())) },
	{avro.Long, avro.Double}:     func(c *copier) { c.out = appendDouble(c.out, float64(c.long())) },
	{avro.Float, avro.Float}:     fixedStep(4),
	{avro.Float, avro.Double}:    widenFloat,
	{avro.Double, avro.Double}:   fixedStep(8),
	{avro.Bytes, avro.Bytes}:     copyBytes,
	{avro.String, avro.Bytes}:    copyBytes,
	{avro.Bytes, avro.String}:    copyString,
	{avro.String, avro.String}:   copyString,
}

func fixedStep(size int) step {
	return func(c *copier) { c.out = append(c.out, c.take(int64(size))...) }
}

func widenFloat(c *copier) {
	if b := c.take(4); c.err == nil {
		c.out = appendDouble(c.out, float64(math.Float32frombits(binary.LittleEndian.Uint32(b))))
	}
}

func copyBytes(c *copier) { c.out = appendSized(c.out, c.take(c.long())) }

func copyString(c *copier) {
	text := c.take(c.long())
	if !utf8.Valid(text) {
		c.spoil(fmt.Errorf("%.80q is not UTF-8", text))
	}
	c.out = appendSized(c.out, text)
}

func enumStep(writer, reader *avro.EnumSchema) step {
	positions := map[string]int64{}
	for i, symbol := range reader.Symbols() {
		positions[symbol] = int64(i)
	}
	symbols, name := writer.Symbols(), describe(writer)
	return func(c *copier) {
		i, ok := c.index(len(symbols), name)
		if !ok {
			return
		}
		position, known := positions[symbols[i]]
		if !known {
			if position, known = positions[reader.Default()]; !known {
				c.spoil(fmt.Errorf("%q is not a symbol of %s, which has no default", symbols[i], describe(reader)))
			}
		}
		c.putLong(position)
	}
}

// fromUnion refuses an alternative that does not fit only where a value uses it.
func (z resolver) fromUnion(writer *avro.UnionSchema, reader avro.Schema) (step, error) {
	var steps []step
	var misfits []error
	for _, alternative := range writer.Types() {
		s, err := z.resolve(alternative, reader)
		if err != nil {
			misfits = append(misfits, err)
			pass := z.skip(alternative)
			s = func(c *copier) { pass(c); c.spoil(err) }
		}
		steps = append(steps, s)
	}
	if len(misfits) == len(steps) && len(steps) > 0 {
		return nil, misfits[len(misfits)-1]
	}
	return func(c *copier) {
		if i, ok := c.index(len(steps), "the union"); ok {
			steps[i](c)
		}
	}, nil
}

func (z resolver) toUnion(writer avro.Schema, reader *avro.UnionSchema) (step, error) {
	// The likest alternative is taken, so that a schema resolves to itself.
	for _, fits := range []func(avro.Schema) bool{
		func(r avro.Schema) bool { return describe(r) == describe(writer) },
		func(r avro.Schema) bool { return sameType(writer, deref(r)) },
		func(r avro.Schema) bool { return promotion(writer, r) != nil },
	} {
		if i := slices.IndexFunc(reader.Types(), fits); i >= 0 {
			value, err := z.resolve(writer, reader.Types()[i])
			return func(c *copier) { c.putLong(int64(i)); value(c) }, err
		}
	}
	return nil, misfit(writer, reader)
}

// skip returns the step that passes over a value, whatever its flaws.
func (z resolver) skip(schema avro.Schema) step {
	value, err := z.resolve(schema, schema)
	if err != nil {
		return func(c *copier) { c.fail(err) }
	}
	return func(c *copier) {
		size, flaw := len(c.out), c.flaw
		value(c)
		c.out, c.flaw = c.out[:size], flaw
	}
}
