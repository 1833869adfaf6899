package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/hamba/avro/v2"
)

// In the registry's wire format, a zero and the schema's ID come before the value.
const prefixSize = 5

type registryDecoder[T any] struct {
	*valueDecoder[T]
	format *avroFormat[T]
	id     uint32 // that the plan is for
}

func (d *registryDecoder[T]) Decode(data []byte, record *T) error {
	// An ID is a positive int32. To any other, a registry gives no verdict.
	if len(data) < prefixSize || data[0] != 0 || data[1] >= 0x80 {
		return fmt.Errorf("%.16q does not begin with a zero and a schema's ID; it was not written for a schema registry", data)
	}
	if id := binary.BigEndian.Uint32(data[1:]); id != d.id || d.plan == nil {
		plan, err := d.format.planFor(id)
		if err != nil {
			return fmt.Errorf("schema %d: %w", id, err)
		}
		d.id, d.plan = id, plan
	}
	return d.valueDecoder.Decode(data[prefixSize:], record)
}

// planFor resolves a schema of the registry. That there is none is not remembered,
// as it may be registered yet.
func (f *avroFormat[T]) planFor(id uint32) (step, error) {
	if p, ok := f.plans.get(id); ok {
		return p.step, p.err
	}
	texts, err := f.registry.fetch(id)
	if _, unusable := errors.AsType[unusableError](err); err != nil && !unusable {
		return nil, err
	}
	p := plan{err: err}
	if err == nil {
		p.step, p.err = resolveTexts(texts, f.readerSchema())
	}
	f.plans.put(id, p)
	return p.step, p.err
}

// resolveTexts resolves a writer's schema, which comes after those that it refers to.
func resolveTexts(texts []string, reader avro.Schema) (_ step, err error) {
	var writer avro.Schema
	known := new(avro.SchemaCache)
	for _, text := range texts {
		if writer, err = parse(text, known); err != nil {
			return nil, err
		}
	}
	plan, err := resolve(writer, reader)
	if err != nil {
		return nil, fmt.Errorf("the writer's schema does not fit the job's: %w", err)
	}
	return plan, nil
}

// maxPlans bounds a planCache.
const maxPlans = 256

// A planCache is shared by the decoders of one format.
type planCache struct {
	mu   sync.Mutex
	byID map[uint32]plan
}

type plan struct {
	step step
	err  error
}

func (c *planCache) get(id uint32) (plan, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p, ok := c.byID[id]
	return p, ok
}

func (c *planCache) put(id uint32, p plan) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byID == nil {
		c.byID = map[uint32]plan{}
	}
	for other := range c.byID { // at random
		if len(c.byID) < maxPlans {
			break
		}
		delete(c.byID, other)
	}
	c.byID[id] = p
}

type registryEncoder[T any] struct {
	*valueEncoder[T]
	format *avroFormat[T]
	prefix []byte // nil until the schema is registered
}

func (e *registryEncoder[T]) Append(dst []byte, record *T) ([]byte, error) {
	if e.prefix == nil {
		id, err := e.format.registry.register(e.format.text)
		if err != nil {
			return dst, fmt.Errorf("subject %q: %w", e.format.subject, err)
		}
		e.prefix = binary.BigEndian.AppendUint32([]byte{0}, id)
	}
	out, err := e.valueEncoder.Append(append(dst, e.prefix...), record)
	if err != nil {
		return dst, err
	}
	return out, nil
}
