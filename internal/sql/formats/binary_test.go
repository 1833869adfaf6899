package formats

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hamba/avro/v2/ocf"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

func checkFile(t *testing.T, s setup, rows []row.Row) {
	t.Helper()
	if got, err := s.readFile(must(s.writeFile(rows...))); err != nil || !slices.Equal(got, rows) {
		t.Errorf("%s %v: %v\n got %v\nwant %v", s.name, s.options, err, mapped(got, s.show), mapped(rows, s.show))
	}
}

// scan returns the rows of a file, and then its error.
func (s setup) scan(file []byte) string {
	rows, err := s.readFile(file)
	if err != nil {
		return "error: " + err.Error()
	}
	return strings.Join(mapped(rows, s.show), " ")
}

func TestFilesReadBack(t *testing.T) {
	rows := slices.Repeat(sampleRows(use("json", allColumns)), 50)
	for codec := range avroCodecs {
		checkFile(t, use("avro", allColumns, "codec="+codec), rows)
	}
	for codec := range parquetCodecs {
		checkFile(t, use("parquet", allColumns, "compression="+codec), rows)
	}
}

func TestOtherSchemasAreReadByName(t *testing.T) {
	for _, name := range []string{"avro", "parquet"} {
		written := use(name, allColumns)
		file := must(written.writeFile(written.row(samples[1])))
		for _, e := range []example{
			{setup: use(name, fields("Instant", stamp, "new", str, "i", double, "pair", types.RowOf(fields("a", types.DecimalOf(3, 1))...))),
				want: "(2013-01-01 10:00:00.000, NULL, 2.147483647E9, (1.3))"},
			{setup: use(name, fields("i", tinyint)), want: `error: column "i": "2147483647" is out of range for TINYINT`},
			{setup: use(name, fields("wide", money)), want: "error: out of range for DECIMAL(10, 2)"},
			{setup: use(name, fields("s", integer)), want: "error: does not go with INT"},
			{setup: use(name, fields("day", stamp)), want: "error: does not go with TIMESTAMP(3)"},
			{setup: use(name, fields("other", str)), want: "error: no column is among"},
		} {
			expect(t, name, e.scan(file), e.want)
		}
		expect(t, name, written.scan(file[:len(file)-5]), "error: cut short")
	}
}

func TestParquetOfOtherWriters(t *testing.T) {
	s := use("parquet", fields("flight_id", integer, "origin", str, "sched_dep", stamp, "day", date, "fare", money, "seats", types.DecimalOf(20, 0),
		"legs", types.ArrayOf(types.RowOf(fields("gates", types.ArrayOf(integer))...)), "notes", types.MapOf(str, integer), "nothing", str))
	for _, name := range []string{"pyarrow", "spark"} {
		rows := must(s.readFile(must(os.ReadFile("../../../format/parquet/testdata/" + name + ".parquet"))))
		expect(t, name, s.show(rows[0]), "(1, EWR, 2013-02-08 10:00:00.123, 2013-02-08, 99.95, 0, [([1, 2]), ([]), ([3])], {x=1, y=2}, NULL)")
		expect(t, name, s.show(rows[4]), "(5, , 2013-02-08 10:04:00.123, 2013-02-08, 1.00, 18446744073709551615, [], {}, NULL)")
	}
}

func TestAvroFilesAreReadByTheLibrary(t *testing.T) {
	s := use("avro", fields("fare", money, "at", stamp, "leg", types.RowOf(fields("to", str)...)))
	d := must(ocf.NewDecoder(bytes.NewReader(must(s.writeFile(s.row(`{"fare":-1.29,"at":"2013-01-01 10:00:00","leg":{"to":"A"}}`))))))
	var record map[string]any
	d.HasNext()
	must(0, d.Decode(&record))
	expect(t, "the record", string(must(json.Marshal(record))),
		`{"at":"2013-01-01T10:00:00Z","fare":"-129/100","leg":{"org.apache.flink.avro.generated.record_leg":{"to":"A"}}}`)
}

const orderSchema = `{"type":"record","name":"Order","fields":[{"name":"id","type":"int"},{"name":"note","type":["string","null"]},
	{"name":"state","type":{"type":"enum","name":"State","symbols":["NEW","PAID"]}}]}`

func TestAvroWithAGivenSchema(t *testing.T) {
	s := use("avro", fields("state", str, "id", bigint), "schema="+orderSchema)
	checkWrites(t, []example{
		{s, `{"id":3,"state":"PAID"}`, "\x06\x02\x02"},
		{s, `{"state":"PAID"}`, `error: column "id": the value is NULL`},
		{s, `{"id":3000000000,"state":"PAID"}`, `error: column "id": 3000000000 is too large`},
		{s, `{"id":3,"state":"LOST"}`, `error: column "state": "LOST" is not a symbol`},
	})
	checkReads(t, []example{{s, "\x06\x00\x02x\x00", "(NEW, 3)"}, {s, "\x06\x00\x7e", "error: ends too soon"}})
}

func TestAvroWithARegistry(t *testing.T) {
	registered := make(chan string, 1)
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := map[string]any{"id": 2, "schema": orderSchema}
		if user, password, _ := r.BasicAuth(); user+" "+password != "me a:b" && r.Header.Get("Authorization") != "Bearer token" {
			w.WriteHeader(http.StatusUnauthorized)
		} else if r.Method == http.MethodPost {
			registered <- r.URL.Path
		}
		_ = json.NewEncoder(w).Encode(answer)
	}))
	defer registry.Close()
	with := func(options ...string) setup {
		return use("avro-confluent", fields("id", bigint, "state", str), append(options, "url="+registry.URL)...)
	}
	checkReads(t, []example{
		{with("basic-auth.credentials-source=USER_INFO", "basic-auth.user-info=me:a:b"), "\x00\x00\x00\x00\x01\x06\x02\x02", "(3, PAID)"},
		{with(), "\x00\x00\x00\x00\x01\x06\x02\x02", "error: unavailable"},
	})
	checkWrites(t, []example{{with("bearer-auth.token=token", "subject=orders-value"), `{"id":3}`, "\x00\x00\x00\x00\x02\x02\x06\x00"}})
	expect(t, "the path", <-registered, "/subjects/orders-value/versions")
	_, err := must(with().encoding()).NewEncoder()
	expect(t, "no subject", fmt.Sprint("error: ", err), "error: needs 'avro-confluent.subject'")
}

const orderProto = `name: "shop.proto" package: "shop" syntax: "proto3" dependency: "google/protobuf/timestamp.proto"
	enum_type { name: "State" value { name: "NEW" number: 0 } value { name: "PAID" number: 1 } }
	message_type { name: "Order"
		field { name: "id" number: 1 type: TYPE_UINT32 }
		field { name: "state" number: 2 type: TYPE_ENUM type_name: ".shop.State" }
		field { name: "at" number: 3 type: TYPE_MESSAGE type_name: ".google.protobuf.Timestamp" }
		field { name: "tags" number: 4 type: TYPE_STRING label: LABEL_REPEATED }
		field { name: "fees" number: 5 type: TYPE_MESSAGE label: LABEL_REPEATED type_name: ".shop.Order.FeesEntry" }
		field { name: "parent" number: 6 type: TYPE_MESSAGE type_name: ".shop.Order" }
		field { name: "paid" number: 7 type: TYPE_BOOL }
		field { name: "token" number: 8 type: TYPE_BYTES }
		nested_type { name: "FeesEntry" options { map_entry: true }
			field { name: "key" number: 1 type: TYPE_SINT64 } field { name: "value" number: 2 type: TYPE_DOUBLE } } }`

func TestProtobuf(t *testing.T) {
	file, path := new(descriptorpb.FileDescriptorProto), filepath.Join(t.TempDir(), "shop.pb")
	must(0, prototext.Unmarshal([]byte(orderProto), file))
	set := &descriptorpb.FileDescriptorSet{File: []*descriptorpb.FileDescriptorProto{protodesc.ToFileDescriptorProto(timestamppb.File_google_protobuf_timestamp_proto), file}}
	must(0, os.WriteFile(path, must(proto.Marshal(set)), 0o600))
	order := func(columns []types.Field, options ...string) setup {
		return use("protobuf", columns, append(options, "message-class-name=shop.Order", "descriptor-set="+path)...)
	}
	s := order(fields("id", bigint, "state", str, "at", instant, "tags", types.ArrayOf(str), "fees", types.MapOf(integer, double),
		"parent", types.RowOf(fields("paid", boolean, "token", blob)...)))
	checkFile(t, s, []row.Row{
		s.row(`{"id":4294967295,"state":"PAID","at":"1969-12-31 23:59:59.5Z","tags":["a",""],"fees":{"-1":0.5,"2":0},"parent":{"paid":true,"token":"AP8="}}`),
		s.row(`{"id":0,"state":"NEW"}`),
	})
	checkReads(t, []example{
		{s, "\x08\x07\x10\x09", "(7, UNRECOGNIZED, NULL, NULL, NULL, NULL)"},
		{order(s.columns[:5], "read-default-values=true"), "", "(0, NEW, 1970-01-01 00:00:00.000000, [], {})"},
		{s, "\x08", "error: is not a shop.Order"},
		{use("protobuf", fields("seconds", bigint), "message-class-name=google.protobuf.Timestamp"), "\x08\x07", "(7)"},
	})
	checkWrites(t, []example{
		{order(s.columns, "write-null-string-literal=?"), `{"tags":[null]}`, "\x22\x01?"},
		{s, `{"id":-1}`, `error: column "id": "-1" is out of range for protobuf's uint32`},
		{s, `{"state":"LOST"}`, "error: not a value of shop.State"},
	})
	for want, s := range map[string]setup{
		"did you mean tags?":        order(fields("tagz", str)),
		"repeated field does not":   order(fields("tags", str)),
		"bool does not go with INT": order(fields("paid", integer)),
		"there is no message":       use("protobuf", s.columns, "message-class-name=shop.Order"),
	} {
		_, err := s.encoding()
		expect(t, want, fmt.Sprint("error: ", err), "error: "+want)
	}
}
