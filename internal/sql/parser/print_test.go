package parser

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/types"
)

// show prints a tree: a call as (name args), and other nodes as Type{Field:value}, without spans
// and zero fields. A query that is only a body is printed as that.
func show(node any) string {
	switch n := node.(type) {
	case ast.Ident:
		return n.Name
	case *ast.Ident:
		return n.Name
	case *ast.Name:
		return join(reflect.ValueOf(n.Parts), ".")
	case *ast.Star:
		return strings.TrimPrefix(join(reflect.ValueOf(n.Of), ".")+".*", ".")
	case *ast.Interval:
		return fmt.Sprint(n.Value, map[types.Kind]string{types.Months: "mo", types.Duration: "us"}[n.Kind])
	case *ast.Literal:
		switch n.Kind {
		case types.Null:
			return "NULL"
		case types.Decimal, types.Boolean:
			return n.Value
		case types.String:
			return "'" + n.Value + "'"
		}
		return n.Kind.String() + "'" + n.Value + "'"
	case *ast.Call:
		return "(" + strings.Join(append([]string{n.Name}, fields(n, "Name")...), " ") + ")"
	case ast.Item:
		if n.Alias == nil {
			return show(n.Value)
		}
		return show(n.Value) + " AS " + n.Alias.Name
	case ast.Option:
		return n.Key + "=" + n.Value
	case *ast.TableName:
		if n.Options == nil && n.AsOf == nil {
			return n.Name
		}
	case *ast.Query:
		if len(fields(n, "Body")) == 0 {
			return show(n.Body)
		}
	case types.Type:
		return n.String()
	}
	switch v := reflect.ValueOf(node); v.Kind() {
	case reflect.Slice:
		return "[" + join(v, ", ") + "]"
	case reflect.Pointer:
		return v.Elem().Type().Name() + "{" + strings.Join(fields(node, ""), " ") + "}"
	case reflect.Struct:
		return "{" + strings.Join(fields(node, ""), " ") + "}"
	}
	return fmt.Sprint(node)
}

func join(slice reflect.Value, separator string) string {
	parts := make([]string, slice.Len())
	for i := range parts {
		parts[i] = show(slice.Index(i).Interface())
	}
	return strings.Join(parts, separator)
}

func fields(node any, except string) (parts []string) {
	for f, v := range reflect.Indirect(reflect.ValueOf(node)).Fields() {
		switch {
		case v.IsZero() || f.Name == except || f.Type == reflect.TypeFor[ast.Span]():
		case v.Kind() == reflect.Bool:
			parts = append(parts, f.Name)
		case f.Name == "Args":
			parts = append(parts, join(v, " "))
		case f.Name == "Items" || f.Name == "Body" || f.Name == "Name" || f.Name == "Value" || f.Anonymous:
			parts = append(parts, show(v.Interface()))
		default:
			parts = append(parts, f.Name+":"+show(v.Interface()))
		}
	}
	return parts
}

// walk visits the spans in a tree, and returns its depth in nodes and types.
func walk(v reflect.Value, visit func(ast.Span)) (depth int) {
	switch v.Kind() {
	case reflect.Interface:
		return walk(v.Elem(), visit)
	case reflect.Pointer:
		if !v.IsNil() {
			return 1 + walk(v.Elem(), visit)
		}
	case reflect.Slice:
		for i := range v.Len() {
			depth = max(depth, walk(v.Index(i), visit))
		}
	case reflect.Struct:
		if span, ok := reflect.TypeAssert[ast.Span](v); ok {
			visit(span)
			return 0
		}
		for i := range v.NumField() {
			depth = max(depth, walk(v.Field(i), visit))
		}
		if v.Type() == reflect.TypeFor[types.Type]() {
			depth++
		}
	}
	return depth
}
