package exported

import (
	"fmt"
	"go/types"
	"path"
	"slices"
	"strings"
)

const module = "github.com/weir/weir"

// A description is a package's promises. They leave out the names of parameters and of
// type parameters, on which no caller depends.
type description struct {
	pkg   *types.Package
	lines []string
}

func describe(pkg *types.Package) []string {
	d := &description{pkg: pkg}
	d.add("package %s", pkg.Name())
	for _, name := range pkg.Scope().Names() {
		o := pkg.Scope().Lookup(name)
		if !o.Exported() {
			continue
		}
		switch o := o.(type) {
		case *types.Const:
			d.add("const %s %s = %s", name, d.spell(o.Type()), o.Val().ExactString())
		case *types.Var:
			d.add("var %s %s", name, d.spell(o.Type()))
		case *types.Func:
			d.add("func %s%s%s", name, d.typeParams(o.Signature().TypeParams()), d.signature(o.Signature()))
		case *types.TypeName:
			if named, ok := o.Type().(*types.Named); ok {
				d.named(name, named)
			} else {
				d.add("type %s = %s", name, d.spell(o.Type()))
			}
		}
	}
	return d.lines
}

func (d *description) add(format string, args ...any) {
	d.lines = append(d.lines, short(d.pkg)+": "+fmt.Sprintf(format, args...))
}

func short(pkg *types.Package) string { return strings.TrimPrefix(pkg.Path(), path.Dir(module)+"/") }

func (d *description) named(name string, t *types.Named) {
	head := name + d.typeParams(t.TypeParams())
	switch u := t.Underlying().(type) {
	case *types.Struct:
		d.add("type %s struct", head)
		d.fields(name, u)
		if types.Comparable(t) && !slices.ContainsFunc(slices.Collect(u.Fields()), hidden) {
			d.add("type %s is comparable", name)
		}
	case *types.Interface:
		// One that users can implement has all its methods on one line, which another would change.
		if slices.ContainsFunc(slices.Collect(u.Methods()), hidden) {
			d.add("type %s sealed interface", head)
		} else {
			d.add("type %s %s", head, d.spell(u))
			return
		}
	default:
		d.add("type %s %s", head, d.spell(u))
	}
	onValue := types.NewMethodSet(t)
	d.methods(name, onValue, types.NewMethodSet(types.Typ[types.Int]))
	d.methods("*"+name, types.NewMethodSet(types.NewPointer(t)), onValue)
}

func hidden[O types.Object](o O) bool { return !o.Exported() }

func (d *description) methods(receiver string, set, except *types.MethodSet) {
	for m := range set.Methods() {
		if f := m.Obj().(*types.Func); f.Exported() && except.Lookup(nil, f.Name()) == nil {
			d.add("func (%s) %s%s", receiver, f.Name(), d.signature(f.Signature()))
		}
	}
}

func (d *description) fields(name string, s *types.Struct) {
	for i := range s.NumFields() {
		if f := s.Field(i); f.Exported() {
			d.add("field %s.%s", name, d.field(s, i))
		} else if inner, ok := pointee(f.Type()).Underlying().(*types.Struct); ok && f.Embedded() && inner != s {
			d.fields(name, inner) // its exported fields are promoted
		}
	}
}

func pointee(t types.Type) types.Type {
	if p, ok := t.(*types.Pointer); ok {
		return p.Elem()
	}
	return t
}

func (d *description) field(s *types.Struct, i int) string {
	text := s.Field(i).Name() + " " + d.spell(s.Field(i).Type())
	if s.Field(i).Embedded() {
		text += " embedded"
	}
	return strings.TrimSpace(text + " " + s.Tag(i))
}

func (d *description) typeParams(params *types.TypeParamList) string {
	return list("[", params.Len(), ", ", "]", func(i int) string { return d.spell(params.At(i)) + " " + d.spell(params.At(i).Constraint()) })
}

func (d *description) signature(s *types.Signature) string {
	in, out := s.Params(), s.Results()
	text := "(" + list("", in.Len(), ", ", "", func(i int) string {
		if s.Variadic() && i == in.Len()-1 {
			return "..." + d.spell(in.At(i).Type().(*types.Slice).Elem())
		}
		return d.spell(in.At(i).Type())
	}) + ")"
	if out.Len() == 1 {
		return text + " " + d.spell(out.At(0).Type())
	}
	return text + list(" (", out.Len(), ", ", ")", func(i int) string { return d.spell(out.At(i).Type()) })
}

func (d *description) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.TypeParam:
		return fmt.Sprint("T", t.Index()+1)
	case *types.Named:
		name := t.Obj().Name()
		if pkg := t.Obj().Pkg(); pkg != nil && pkg != d.pkg {
			name = short(pkg) + "." + name
		}
		return name + list("[", t.TypeArgs().Len(), ", ", "]", func(i int) string { return d.spell(t.TypeArgs().At(i)) })
	case *types.Pointer:
		return "*" + d.spell(t.Elem())
	case *types.Slice:
		return "[]" + d.spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), d.spell(t.Elem()))
	case *types.Map:
		return "map[" + d.spell(t.Key()) + "]" + d.spell(t.Elem())
	case *types.Chan:
		return [...]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] + d.spell(t.Elem())
	case *types.Signature:
		return "func" + d.signature(t)
	case *types.Struct:
		return "struct{" + list(" ", t.NumFields(), "; ", " ", func(i int) string { return d.field(t, i) }) + "}"
	case *types.Interface:
		if t.Empty() {
			return "any"
		} else if t.IsMethodSet() {
			return list("interface{ ", t.NumMethods(), "; ", " }", func(i int) string { return t.Method(i).Name() + d.signature(t.Method(i).Signature()) })
		}
	}
	return types.TypeString(types.Unalias(t), short)
}

// list joins n items between before and after, and is empty if there are none.
func list(before string, n int, between, after string, item func(int) string) string {
	if n == 0 {
		return ""
	}
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return before + strings.Join(items, between) + after
}
