package format

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	quickjson "github.com/goccy/go-json"

	"github.com/weir/weir/internal/words"
)

// JSON is the format of JSON lines: one value to a line or message, mapped to T
// by the rules of [encoding/json]. Blank lines are skipped. Text that is not
// UTF-8 is refused instead of being patched, and <, > and & are not escaped.
// Arrays and objects may be nested 10,000 deep.
func JSON[T any]() Format[T] { return jsonFormat[T]{} }

type jsonFormat[T any] struct{}

func (jsonFormat[T]) Extension() string { return ".jsonl" }

func (jsonFormat[T]) NewDecoder() (Decoder[T], error) {
	quoted, err := checkJSON(reflect.TypeFor[T](), reflect.TypeFor[json.Unmarshaler](), textUnmarshaler)
	if err != nil {
		return nil, err
	}
	// The quick decoder is laxer about numbers in quotes: it takes "+1".
	return jsonDecoder[T]{quick: !quoted}, nil
}

func (jsonFormat[T]) NewEncoder() (Encoder[T], error) {
	if _, err := checkJSON(reflect.TypeFor[T](), reflect.TypeFor[json.Marshaler](), textMarshaler); err != nil {
		return nil, err
	}
	e := new(jsonEncoder[T])
	e.json = quickjson.NewEncoder(&e.out)
	e.json.SetEscapeHTML(false)
	return e, nil
}

// checkJSON refuses the types that encoding/json would fail on at the first
// record, or would silently read and write as nothing. It also reports whether
// any field has the option "string".
func checkJSON(root, custom, text reflect.Type) (quoted bool, err error) {
	seen := map[reflect.Type]bool{}
	var check func(t reflect.Type, path string) error
	check = func(t reflect.Type, path string) error {
		if p := reflect.PointerTo(t); seen[t] || p.Implements(custom) || p.Implements(text) {
			return nil
		}
		seen[t] = true
		switch t.Kind() {
		case reflect.Chan, reflect.Func, reflect.Complex64, reflect.Complex128, reflect.UnsafePointer:
			return fmt.Errorf("format.JSON: %s has type %v, which JSON cannot hold", path, t)
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
			return check(t.Elem(), path)
		case reflect.Struct:
			mapped := false
			for f := range t.Fields() {
				if !f.IsExported() && !f.Anonymous || f.Tag.Get("json") == "-" {
					continue
				}
				mapped = true
				quoted = quoted || slices.Contains(strings.Split(f.Tag.Get("json"), ",")[1:], "string")
				if err := check(f.Type, path+"."+f.Name); err != nil {
					return err
				}
			}
			if t == root && !mapped && t.NumField() > 0 {
				return fmt.Errorf("format.JSON: %v has no exported fields", t)
			}
		}
		return nil
	}
	err = check(root, root.String())
	return quoted, err
}

type jsonDecoder[T any] struct{ quick bool }

func (d jsonDecoder[T]) Decode(data []byte, record *T) error {
	if len(data) > MaxRecordSize {
		return tooLarge(data)
	}
	if !utf8.Valid(data) {
		return refuse(data, notUTF8)
	}
	if d.quick && quickjson.Unmarshal(data, record) == nil {
		return nil
	}
	// Package encoding/json has the last word on a refusal, and gives the reason.
	if data = bytes.Trim(data, " \t\r\n"); len(data) == 0 {
		return ErrSkip
	}
	*record = *new(T)
	if err := json.Unmarshal(data, record); err != nil {
		return explainJSON(data, err)
	}
	return nil
}

func explainJSON(data []byte, err error) error {
	const layout = "the input must hold one whole JSON value to a line (jq -c makes that, and jq -c '.[]' from an array)"
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		if strings.Contains(err.Error(), "exceeded max depth") {
			return refuse(data, "is nested deeper than the limit of 10,000 levels")
		}
		return fmt.Errorf("%s is not JSON: %w; %s", words.Excerpt(data), err, layout)
	}
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case !ok:
		return fmt.Errorf("%s: %w", words.Excerpt(data), err)
	case mismatch.Field == "":
		return fmt.Errorf("%s is a JSON %s, not a %v; %s", words.Excerpt(data), mismatch.Value, mismatch.Type, layout)
	}
	value := jsonValueAt(data, mismatch.Offset)
	return &FieldError{
		Column: mismatch.Field,
		Value:  string(bytes.Trim(value, `"`)),
		Err:    fmt.Errorf("%s is a JSON %s, which does not fit %v", words.Excerpt(bytes.Trim(value, `"`)), mismatch.Value, mismatch.Type),
	}
}

// jsonValueAt returns the token of data that ends at offset or first after it.
func jsonValueAt(data []byte, offset int64) []byte {
	tokens := json.NewDecoder(bytes.NewReader(data))
	tokens.UseNumber()
	for {
		from := tokens.InputOffset()
		if _, err := tokens.Token(); err != nil {
			return nil
		}
		if to := tokens.InputOffset(); to >= offset {
			return bytes.TrimLeft(data[from:to], " \t\r\n:,")
		}
	}
}

type jsonEncoder[T any] struct {
	json *quickjson.Encoder
	out  bytes.Buffer // holds one record
}

func (e *jsonEncoder[T]) Append(dst []byte, record *T) ([]byte, error) {
	e.out.Reset()
	if err := e.json.Encode(record); err != nil {
		return dst, err
	}
	return append(dst, bytes.TrimSuffix(e.out.Bytes(), []byte("\n"))...), nil
}
