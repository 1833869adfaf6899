package connectors

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/connector/kafka"
	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/table"
	"github.com/weir/weir/internal/sql/types"
	"github.com/weir/weir/internal/words"
)

// A kafkaTable is a table of the kafka or the upsert-kafka connector.
type kafkaTable struct {
	*table.Spec
	upserts        bool
	brokers, topic string
	manyTopics     bool
	key, value     side // without a key, its Format is nil
	source         table.Source
	reading        []kafka.SourceOption
	writing        []kafka.SinkOption
	writers        int
}

// A side is the key or the value of a message.
type side struct {
	part
	table.Encoding
}

func kafkaConnector(upserts bool) table.Connector {
	return table.Connector{
		Metadata: func(*table.Spec) []table.Metadata {
			return []table.Metadata{
				{Field: types.Field{Name: "topic", Type: types.Of(types.String)}},
				{Field: types.Field{Name: "partition", Type: types.Of(types.Int)}},
				{Field: types.Field{Name: "offset", Type: types.Of(types.BigInt)}},
				{Field: types.Field{Name: "timestamp", Type: types.TimeOf(types.TimestampLTZ, 3)}, Writable: true},
				{Field: types.Field{Name: "headers", Type: types.MapOf(types.Of(types.String), types.Of(types.Bytes))}, Writable: true},
			}
		},
		Source: func(spec *table.Spec) (table.Source, error) {
			t, err := newKafkaTable(spec, upserts)
			if err != nil {
				return table.Source{}, err
			}
			return t.read(), nil
		},
		Sink: func(spec *table.Spec) (table.Sink, error) {
			t, err := newKafkaTable(spec, upserts)
			if err != nil {
				return table.Sink{}, err
			}
			return t.write(), nil
		},
	}
}

func newKafkaTable(spec *table.Spec, upserts bool) (*kafkaTable, error) {
	if upserts && len(spec.PrimaryKey) == 0 {
		return nil, errors.New("an upsert-kafka table needs a PRIMARY KEY, which says what the messages' keys hold")
	}
	t := &kafkaTable{Spec: spec, upserts: upserts}
	if err := t.readClientOptions(); err != nil {
		return nil, err
	}
	t.readTopic()
	t.readScanOptions()
	t.readSinkOptions()
	t.ignoreOtherProperties()
	return t, t.readFormats()
}

func (t *kafkaTable) changes() table.Changes {
	if t.upserts {
		return table.Upserts
	}
	return t.value.Changes
}

func (t *kafkaTable) readTopic() {
	o := t.Options
	pattern, matches := o.Lookup("topic-pattern")
	if !matches {
		t.topic = strings.Join(list(o.Require("topic")), ",")
		t.manyTopics = strings.Contains(t.topic, ",")
		return
	}
	if _, err := wholeMatch(pattern); err != nil {
		o.Refuse("topic-pattern", "%w", err)
	} else if given(o, "topic") {
		o.Refuse("topic-pattern", "give it or 'topic', not both")
	}
	t.topic, t.manyTopics, t.reading = pattern, true, append(t.reading, kafka.Pattern())
}

// readFormats shares the columns out between key and value.
func (t *kafkaTable) readFormats() (err error) {
	o := t.Options
	keyed := given(o, "key.format") || t.upserts
	t.key.part = t.keyColumns(keyed)
	all := o.Choice("value.fields-include", "ALL", "EXCEPT_KEY") == "ALL"
	t.value.part = columnsWhere(t.Spec, func(i int) bool { return all || t.key.lacks(i) })

	prefix := ""
	if given(o, "value.format") || t.upserts {
		if prefix = "value."; given(o, "format") {
			o.Refuse("format", "give only 'value.format'")
		}
	}
	if t.value.Encoding, err = encoding(t.withSubject("-value"), prefix, t.value.fields(t.Spec), false); err != nil {
		return err
	}
	if t.upserts && t.value.Changes != table.Appends {
		o.Refuse("value.format", "upsert-kafka needs a format of plain rows, not of changes")
	}

	fields, strip := t.key.fields(t.Spec), o.Text("key.fields-prefix", "")
	if strip != "" && all {
		o.Refuse("key.fields-prefix", "it needs 'value.fields-include' = 'EXCEPT_KEY'")
	}
	for i, f := range fields {
		var ok bool
		if fields[i].Name, ok = strings.CutPrefix(f.Name, strip); !ok {
			o.Refuse("key.fields-prefix", "the key's column %s does not start with it", f.Name)
		}
	}
	if !keyed {
		return nil
	} else if len(fields) == 0 {
		return o.Mistakes()
	}
	if t.key.Encoding, err = encoding(t.withSubject("-key"), "key.", fields, false); t.key.Changes != table.Appends {
		o.Refuse("key.format", "a key needs a format of plain rows, not of changes")
	}
	return err
}

// withSubject returns the table's spec, in which a schema's subject in a registry is by default the topic and a suffix.
func (t *kafkaTable) withSubject(suffix string) *table.Spec {
	const name = "avro-confluent"
	spec, format := *t.Spec, t.Formats[name]
	if format == nil || t.manyTopics {
		return t.Spec
	}
	spec.Formats = maps.Clone(t.Formats)
	spec.Formats[name] = func(f table.FormatSpec) (table.Encoding, error) {
		keys := f.Options.Keys()
		if slices.Contains(keys, "subject") || slices.Contains(keys, "schema-registry.subject") {
			return format(f)
		}
		// Options cannot be added to, so the format gets a copy, which has no places.
		options := []ast.Option{{Key: name + ".subject", Value: t.topic + suffix}}
		for _, key := range keys {
			options = append(options, ast.Option{Key: name + "." + key, Value: f.Options.Text(key, "")})
		}
		f.Options = table.NewOptions(ast.Span{}, options).Under(name + ".")
		e, err := format(f)
		if err == nil {
			err = f.Options.Err()
		}
		return e, err
	}
	return &spec
}

func (t *kafkaTable) keyColumns(keyed bool) (key part) {
	o := t.Options
	fields, listed := o.Lookup("key.fields")
	switch {
	case listed && t.upserts:
		o.Refuse("key.fields", "the PRIMARY KEY says what the key holds")
	case listed && !keyed:
		o.Refuse("key.fields", "it needs a 'key.format'")
	case keyed && !listed && len(t.PrimaryKey) == 0:
		o.Refuse("key.format", "it needs 'key.fields' or a PRIMARY KEY")
	case keyed && !listed:
		return t.PrimaryKey
	case listed:
		known := names(t.Columns)
		for _, name := range list(fields) {
			if i := slices.Index(known, name); i < 0 {
				o.Refuse("key.fields", "there is no physical column %q%s", name, words.Suggest(name, known))
			} else if key.lacks(i) {
				key = append(key, i)
			}
		}
	}
	return key
}
