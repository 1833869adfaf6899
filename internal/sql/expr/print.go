package expr

import (
	"encoding/hex"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/text"
	"github.com/weir/weir/internal/sql/types"
)

// maxPrinted bounds the text of an expression, whose shared parts are each spelt in full.
const maxPrinted = 1000

// String spells e much as SQL does, for people.
func (e *Expr) String() string { return List([]*Expr{e}) }

// List spells expressions with commas between.
func List(all []*Expr) string {
	var p printer
	if p.list(all, ", ", false); p.Len() > maxPrinted {
		return strings.ToValidUTF8(p.String()[:maxPrinted], "") + "…"
	}
	return p.String()
}

type printer struct{ strings.Builder }

func (p *printer) list(all []*Expr, separator string, operands bool) {
	for i, e := range all {
		if p.Len() > maxPrinted {
			return
		}
		if i > 0 {
			p.WriteString(separator)
		}
		if infix := e.infix(); infix == "" {
			p.plain(e)
		} else if operands {
			p.wrap("(", e.Args, infix, ")")
		} else {
			p.list(e.Args, infix, true)
		}
	}
}

func (p *printer) wrap(open string, all []*Expr, separator, end string) {
	p.WriteString(open)
	p.list(all, separator, separator != ", ")
	p.WriteString(end)
}

func (e *Expr) infix() string {
	switch {
	case e.Op == And || e.Op == Or:
		return " " + e.Op.String() + " "
	case e.Op == Call && len(e.Args) == 2 && strings.ContainsAny(e.Func.Name, "+-*/%<=>| "):
		return " " + e.Func.Name + " "
	}
	return ""
}

func (p *printer) plain(e *Expr) {
	switch {
	case e.Op == Column:
		p.WriteString(e.Name)
	case e.Op == Constant:
		p.WriteString(e.literal())
	case e.Op != Call:
		p.wrap(e.Op.String()+"(", e.Args, ", ", ")")
	case e.Is("CAST") || e.Is("TRY_CAST"):
		p.wrap(e.Func.Name+"(", e.Args, ", ", " AS "+e.Type.String()+")")
	case e.Is("FIELD"):
		i, _ := strconv.Atoi(e.Func.Detail)
		p.wrap("", e.Args, "", "."+e.Args[0].Type.Fields[i].Name)
	case strings.HasPrefix(e.Func.Name, "IS ") && len(e.Args) == 1:
		p.wrap("", e.Args, "", " "+e.Func.Name)
	case e.Func.Detail != "":
		p.wrap(e.Func.Name+"["+e.Func.Detail+"](", e.Args, ", ", ")")
	default:
		p.wrap(e.Func.Name+"(", e.Args, ", ", ")")
	}
}

func (e *Expr) literal() string {
	spelt := string(text.Append(nil, e.Value, 0, e.Type, new(calendar.In(time.UTC))))
	switch k := e.Type.Kind; {
	case e.IsNull() || k == types.Boolean || k.IsNumber() || len(e.Type.Fields) > 0:
		return spelt
	case k == types.Bytes:
		return "x'" + hex.EncodeToString([]byte(e.Value.Text(0))) + "'"
	case k == types.Months || k == types.Duration:
		return "INTERVAL '" + spelt + "'"
	}
	return "'" + strings.ReplaceAll(spelt, "'", "''") + "'"
}
