package connectors_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/internal/sql/connectors"
	"github.com/weir/weir/internal/sql/table"
	"github.com/weir/weir/internal/sql/types"
)

// Nothing connects to these: they are only described.
var (
	someFiles  = tab{connector: "filesystem", options: []string{"path=in", "format=csv"}}
	someTopic  = tab{connector: "kafka", options: []string{"topic=t", "properties.bootstrap.servers=127.0.0.1:1", "format=json"}}
	someServer = tab{connector: "jdbc", options: []string{"url=jdbc:postgresql://127.0.0.1:1/db", "table-name=t", "password=hunter2"}}
	datagen    = tab{connector: "datagen"}
)

func TestMistakesAreRefusedWithoutSecrets(t *testing.T) {
	const jaas = `properties.sasl.jaas.config=Module required username="ann" password="hunter2"`
	login := someTopic.with("properties.security.protocol=SASL_SSL", "properties.sasl.mechanism=PLAIN", jaas)
	for want, d := range map[string]tab{
		"there is no format 'cvs'; did you mean": someFiles.with("format=cvs"),
		"'format': it is required":               {connector: "filesystem", options: []string{"path=in"}},
		"there is no option 'pth'":               someFiles.with("pth=x"),
		"'source.monitor-interval': it must be":  someFiles.with("source.monitor-interval=0 s"),
		"missing closing )":                      someFiles.with("source.path.regex-pattern=("),
		"leaves none for the files":              {connector: "filesystem", partitions: []int{0, 1}, options: someFiles.options},

		"not both":                          someTopic.with("topic-pattern=t.*"),
		"needs a PRIMARY KEY":               {connector: "upsert-kafka"},
		"needs 'key.fields'":                someTopic.with("key.format=json"),
		"needs a 'key.format'":              someTopic.with("key.fields=id"),
		`no physical column "namme"; did`:   someTopic.with("key.format=json", "key.fields=namme"),
		"a key needs a format of plain":     someTopic.with("key.format=debezium-json", "key.fields=id"),
		"needs a 'properties.group.id'":     someTopic.with("scan.startup.mode=group-offsets"),
		"timestamp-millis': it is required": someTopic.with("scan.startup.mode=timestamp"),
		"is not like partition:0,offset:42": someTopic.with("scan.startup.mode=specific-offsets", "scan.startup.specific-offsets=0:1"),
		`"fixed" is not one of`:             someTopic.with("sink.partitioner=fixed"),
		"it would not be used":              someTopic.with(jaas),
		`"GSSAPI" is not one of`:            login.with("properties.sasl.mechanism=GSSAPI"),
		"a password and nothing else":       login.with(jaas + " tokenauth=true"),
		"password': it is not supported":    login.with("properties.ssl.key.password=hunter2"),
		`"JKS" is not one of PEM`:           login.with("properties.ssl.truststore.type=JKS"),
		"with its unencrypted key":          login.with("properties.ssl.keystore.key=hunter2"),

		"no other database is supported":  someServer.with("url=jdbc:mysql://127.0.0.1/db?password=hunter2"),
		"it must be like jdbc:postgresql": someServer.with("url=jdbc:postgresql://ann:hunter2@127.0.0.1/db"),
		"parameter that is not supported": someServer.with("url=jdbc:postgresql://127.0.0.1/db?password=a&hunter2"),
		"PARTIAL needs":                   someServer.with("lookup.cache=PARTIAL"),
		"use WHERE":                       someServer.with("scan.partition.lower-bound=1"),
		"cannot read or write":            {connector: "jdbc", columns: []types.Field{{Name: "m", Type: types.MapOf(str, str)}}, options: someServer.options},

		"'fields.id.max': it must be at least 5": datagen.with("fields.id.min=5", "fields.id.max=4"),
		"it must be at most 2147483647":          datagen.with("fields.id.max=3000000000"),
		"'fields.id.end': it is required":        datagen.with("fields.id.kind=sequence", "fields.id.start=1"),
		"there is no option 'fields.id.length'":  datagen.with("fields.id.length=1"),
		"is not a number from 0 to 1":            datagen.with("fields.id.null-rate=2"),
		"a row could have more than 64 MiB":      {connector: "datagen", columns: []types.Field{{Name: "a", Type: types.ArrayOf(str)}}, options: []string{"fields.a.length=1000000"}},
	} {
		_, err := d.source()
		if fails(t, err, want); err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("a secret is in: %v", err)
		}
	}
	_, err := someTopic.with("topic=a;b").sink()
	fails(t, err, "needs one topic")
}

func TestIdleOptionsWarnForSourceAndSink(t *testing.T) {
	for option, d := range map[string]tab{
		"auto-compaction=true":                       someFiles,
		"properties.linger.ms=5":                     someTopic,
		"scan.startup.timestamp-millis=5":            someTopic,
		"sink.transactional-id-prefix=p":             someTopic.with("sink.delivery-guarantee=at-least-once"),
		"sink.buffer-flush.max-rows=5":               someServer,
		"lookup.partial-cache.expire-after-write=1s": someServer,
	} {
		d.log = new(bytes.Buffer)
		_, err := d.source()
		must(t, err)
		_, err = d.with(option).source()
		must(t, err)
		_, err = d.with(option).sink()
		must(t, err)
		if key, _, _ := strings.Cut(option, "="); strings.Count(d.log.String(), "option="+key+"\n") != 2 || strings.Count(d.log.String(), "has no effect") != 2 {
			t.Errorf("%s: the log is %q", option, d.log)
		}
	}
}

func TestSubjectsAreNamedForTheTopic(t *testing.T) {
	d := tab{connector: "upsert-kafka", key: []int{0}, options: someTopic.options[:2]}.with("key.format=avro-confluent", "value.format=avro-confluent")
	var subjects []string
	sink := func(spec *table.Spec) (table.Sink, error) {
		spec.Formats["avro-confluent"] = func(f table.FormatSpec) (table.Encoding, error) {
			subjects = append(subjects, f.Options.Text("url", "")+f.Options.Require("subject"))
			return spec.Formats["json"](f)
		}
		return connectors.Builtin()[d.connector].Sink(spec)
	}
	for _, option := range []string{"key.avro-confluent.url=u/", "value.avro-confluent.subject=mine"} {
		_, err := ask(d.with(option), sink)
		must(t, err)
	}
	same(t, subjects, "t-value", "u/t-key", "mine", "t-key")
	_, err := ask(d.with("key.avro-confluent.uri=u"), sink)
	fails(t, err, "there is no option 'avro-confluent.uri'")
}

func TestPrintAndBlackhole(t *testing.T) {
	path := filepath.Join(t.TempDir(), "printed")
	f, err := os.Create(path)
	must(t, err)
	defer func(stderr *os.File) { os.Stderr, _ = stderr, f.Close() }(os.Stderr)
	os.Stderr = f
	tab{connector: "print"}.with("standard-error=true", "print-identifier=p").write(t, "+I 1|ann", "-U 2|NULL")
	tab{connector: "blackhole"}.write(t, "+I 1|ann")
	printed, err := os.ReadFile(path)
	must(t, err)
	same(t, strings.Split(string(printed), "\n"), "p> +I[1, ann]", "p> -U[2, null]", "")
}
