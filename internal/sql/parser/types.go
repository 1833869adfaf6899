package parser

import (
	"math"

	"github.com/weir/weir/internal/sql/types"
)

var simpleTypes = map[string]types.Kind{
	"BOOLEAN": types.Boolean, "TINYINT": types.TinyInt, "SMALLINT": types.SmallInt, "INT": types.Int, "INTEGER": types.Int,
	"BIGINT": types.BigInt, "FLOAT": types.Float, "REAL": types.Float, "DOUBLE": types.Double,
	"STRING": types.String, "BYTES": types.Bytes, "DATE": types.Date,
}

// dataType reads a type where NOT NULL means nothing.
func (p *parser) dataType() types.Type {
	t, _ := p.columnType()
	return t
}

func (p *parser) columnType() (t types.Type, notNull bool) {
	defer p.endChain(p.startChain())
	for t = p.baseType(); ; p.link() {
		// NULL ON … is a clause of a JSON function.
		notNull = !p.is("NULL ON") && p.acceptAny("NOT NULL", "NULL") == "NOT NULL"
		switch {
		case p.accept("ARRAY"):
			t = types.ArrayOf(t)
		case p.accept("MULTISET"):
			t = types.MultisetOf(t)
		default:
			return t, notNull
		}
	}
}

func (p *parser) baseType() types.Type {
	if kind, ok := simpleTypes[p.tok.key]; ok {
		if !p.accept("DOUBLE PRECISION") {
			p.next()
		}
		return types.Of(kind)
	}
	if kind, ok := temporalKinds[p.tok.key]; ok {
		p.next()
		return p.timeType(kind)
	}
	switch {
	case p.acceptAny("VARCHAR", "CHAR VARYING", "CHARACTER VARYING") != "":
		return p.textType(types.Of(types.String))
	case p.acceptAny("CHAR", "CHARACTER") != "":
		return p.textType(types.Type{Kind: types.String, Precision: 1, Fixed: true})
	case p.acceptAny("VARBINARY", "BINARY VARYING") != "":
		return p.textType(types.Of(types.Bytes))
	case p.accept("BINARY"):
		return p.textType(types.Type{Kind: types.Bytes, Precision: 1, Fixed: true})
	case p.acceptAny("DECIMAL", "DEC", "NUMERIC") != "":
		return p.decimalType()
	case p.accept("INTERVAL"):
		return types.Of(p.intervalUnits()[0].kind)
	case p.accept("ARRAY"):
		return types.ArrayOf(between(p, "<", ">", p.dataType))
	case p.accept("MULTISET"):
		return types.MultisetOf(between(p, "<", ">", p.dataType))
	case p.accept("MAP"):
		return between(p, "<", ">", func() types.Type {
			key := p.dataType()
			p.expect(",")
			return types.MapOf(key, p.dataType())
		})
	case p.acceptAny("ROW <>", "ROW < >", "ROW ( )") != "":
		return types.RowOf()
	case p.accept("ROW"):
		if p.is("(") {
			return parens(p, p.rowType)
		}
		return between(p, "<", ">", p.rowType)
	case p.isAny("RAW", "VARIANT", "STRUCTURED"):
		p.lacks("the type " + p.tok.key + " in SQL text")
	}
	p.expected("a type")
	return types.Type{}
}

// textType reads any length of a string type.
func (p *parser) textType(t types.Type) types.Type {
	if p.accept("(") {
		t.Precision = p.integer("a length", 1, math.MaxInt32)
		p.expect(")")
	}
	if t.Precision == math.MaxInt32 && !t.Fixed {
		t.Precision = 0
	}
	return t
}

func (p *parser) decimalType() types.Type {
	t := types.DecimalOf(10, 0)
	if p.accept("(") {
		t.Precision = p.integer("a DECIMAL's precision", 1, types.MaxDigits)
		if p.accept(",") {
			t.Scale = p.integer("a DECIMAL's scale", 0, t.Precision)
		}
		p.expect(")")
	}
	return t
}

func (p *parser) timeType(kind types.Kind) types.Type {
	precision := 0
	if kind.IsTimestamp() {
		precision = 6
	}
	if p.accept("(") {
		precision = p.integer("a precision of seconds", 0, types.MaxTimePrecision)
		p.expect(")")
	}
	return types.TimeOf(p.zone(kind), precision)
}

// zone reads what may follow TIME or TIMESTAMP, and returns the kind that they make.
func (p *parser) zone(kind types.Kind) types.Kind {
	switch {
	case p.is("WITH TIME ZONE"):
		p.lacks(kind.String() + " WITH TIME ZONE; use TIMESTAMP_LTZ")
	case kind == types.Timestamp && p.is("WITH LOCAL"):
		p.expect("WITH LOCAL TIME ZONE")
		return types.TimestampLTZ
	case kind == types.Time || kind == types.Timestamp:
		p.accept("WITHOUT TIME ZONE")
	}
	return kind
}

func (p *parser) rowType() types.Type {
	seen := map[string]bool{}
	return types.RowOf(list(p, func() types.Field {
		name := p.ident()
		if seen[name.Name] {
			fail(name.Span, "this ROW already has a field called %s", brief(name.Name))
		}
		seen[name.Name] = true
		field := types.Field{Name: name.Name, Type: p.dataType()}
		if p.accept("COMMENT") || p.tok.isString() {
			p.str()
		}
		return field
	})...)
}
