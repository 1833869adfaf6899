package gotype

import (
	"database/sql"
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/text"
	"github.com/weir/weir/internal/sql/types"
)

var (
	tinyint, bigint, double = types.Of(types.TinyInt), types.Of(types.BigInt), types.Of(types.Double)
	str, money              = types.Of(types.String), types.DecimalOf(5, 2)
	order                   = types.RowOf(types.Field{Name: "order_id", Type: bigint}, types.Field{Name: "note", Type: str})
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func store[T any](v T, t types.Type) (row.Row, error) {
	newWriter, err := Writer[T](t, time.UTC)
	if err != nil {
		return "", err
	}
	var b row.Builder
	b.Begin(1)
	err = newWriter()(&b, 0, &v)
	return b.End(), err
}

// written spells the SQL value of v, or else the error.
func written[T any](v T, t types.Type) string {
	r, err := store(v, t)
	if err != nil {
		return "error: " + err.Error()
	}
	zone := calendar.In(time.UTC)
	return string(text.Append(nil, r, 0, t, &zone))
}

// read prints v after it was stored as t and read as a T, or else the error.
func read[T any](v any, t types.Type) string {
	var out T
	newReader, err := Reader[T](t, time.FixedZone("CET", 3600))
	if err == nil {
		err = newReader()(must(store(v, t)), 0, &out)
	}
	if err != nil {
		return "error: " + err.Error()
	}
	return fmt.Sprint(out)
}

// check compares pairs of what is got and wanted. Of an error, a part is enough.
func check(t *testing.T, pairs [][2]string) {
	t.Helper()
	for _, p := range pairs {
		if part, isError := strings.CutPrefix(p[1], "error: "); p[0] != p[1] && (!isError || !strings.Contains(p[0], part)) {
			t.Errorf("\n got %s\nwant %s", p[0], p[1])
		}
	}
}

func typeOf[T any]() string {
	t, err := TypeOf(reflect.TypeFor[T]())
	if err != nil {
		return "error: " + err.Error()
	}
	return t.String()
}

type base struct {
	ID   int32
	Name string
}

type everything struct {
	base
	Name     string
	Flag     bool `sql:"ok"`
	Skipped  int  `sql:"-"`
	Small    uint8
	Huge     uint64
	Ratio    float32
	Token    []byte
	Digest   [2]byte
	At       time.Time
	Took     time.Duration
	Maybe    *int
	Valid    sql.Null[string]
	Count    sql.NullInt64
	Price    *big.Rat
	Legs     []*base
	Corners  [2]float64
	Fees     map[int16][]string
	Address  netip.Addr
	Balance  *big.Int
	Impeding complex128
}

func TestTypeOf(t *testing.T) {
	type other struct{ Other int32 }
	check(t, [][2]string{
		{typeOf[everything](), "ROW<ID INT, Name STRING, ok BOOLEAN, Small SMALLINT, Huge DECIMAL(20, 0), Ratio FLOAT, Token BYTES, Digest BYTES, " +
			"At TIMESTAMP_LTZ(6), Took INTERVAL DAY TO SECOND, Maybe BIGINT, Valid STRING, Count BIGINT, Price DECIMAL(38, 18), " +
			"Legs ARRAY<ROW<ID INT, Name STRING>>, Corners ARRAY<DOUBLE>, Fees MAP<SMALLINT, ARRAY<STRING>>, Address RAW('net/netip.Addr 801bbe0c'), " +
			"Balance RAW('math/big.Int e85c66d6'), Impeding RAW('complex128 f869d56b')>"},
		{typeOf[struct{ ID int32 }]() + typeOf[other](), "ROW<ID INT>ROW<Other INT>"},
		{typeOf[struct{ Done func() }](), "error: cannot be stored"},
		{typeOf[[]any](), "error: does not say which SQL type"},
		{typeOf[struct {
			A int
			B int `sql:"A"`
		}](), `error: both called "A"`},
		{fmt.Sprint(must(Columns[time.Time]())), "[{f0 TIMESTAMP_LTZ(6)}]"},
		{fmt.Sprint(Nullable(reflect.TypeFor[sql.NullBool]()), Nullable(reflect.TypeFor[[]int]()), Nullable(reflect.TypeFor[base]())), "true true false"},
	})
}

func readsBack[T any](t *testing.T, values ...T) {
	t.Helper()
	columns := must(Columns[T]())
	write, read := must(RowWriter[T](columns, time.UTC))(), must(RowReader[T](columns, time.UTC))()
	writeMap, readMap := must(RowWriter[map[string]any](columns, time.UTC))(), must(RowReader[map[string]any](columns, time.UTC))()
	var reused T
	var got []T
	for _, v := range values {
		r := must(write(&v))
		must(0, read(r, &reused))
		got = append(got, reused)
		var untyped map[string]any
		if must(0, readMap(r, &untyped)); must(writeMap(&untyped)) != r {
			t.Errorf("%v is written as another row", untyped)
		}
	}
	if !reflect.DeepEqual(got, values) {
		t.Errorf("\n got %+v\nwant %+v", got, values)
	}
}

func TestValuesReadBack(t *testing.T) {
	readsBack(t, everything{
		base: base{ID: -1}, Name: "a name that is long", Flag: true, Small: 255, Huge: math.MaxUint64, Ratio: 0.1, Token: []byte{0, 255}, Digest: [2]byte{1, 2},
		At: time.UnixMicro(-1).UTC(), Took: -time.Hour, Maybe: new(7), Valid: sql.Null[string]{Valid: true}, Count: sql.NullInt64{Int64: 3, Valid: true},
		Price: big.NewRat(-5, 4), Legs: []*base{{1, "a"}, nil}, Corners: [2]float64{1, 2}, Fees: map[int16][]string{2: {"x"}, 1: nil},
		Address: netip.MustParseAddr("::1"), Balance: big.NewInt(-9), Impeding: 1i,
	}, everything{Token: []byte{}, Maybe: new(8), Legs: []*base{}, Fees: map[int16][]string{}}, everything{})
	readsBack(t, "alone", "")
}

func TestWritingAsOtherTypes(t *testing.T) {
	evening := time.Date(1970, 1, 1, 0, 30, 0, 123456789, time.FixedZone("", 3600))
	check(t, [][2]string{
		{written(-128, tinyint), "-128"},
		{written(128, tinyint), "error: 128 does not fit in TINYINT"},
		{written(uint64(1<<63), bigint), "error: does not fit"},
		{written(999, money), "999.00"},
		{written(1000, money), "error: does not fit in DECIMAL(5, 2)"},
		{written(3, double), "3.0"},
		{written(3.0, bigint), "3"},
		{written(3.5, bigint), "error: 3.5 does not fit"},
		{written(float64(1<<63), bigint), "error: does not fit"},
		{written(1e39, types.Of(types.Float)), "error: does not fit"},
		{written(math.NaN(), money), "error: does not fit"},
		{written(1.256, money), "1.26"},
		{written("1.255", money), "1.26"},
		{written("much", money), `error: "much" does not fit`},
		{written(big.NewRat(2, 3), money), "0.67"},
		{written(big.NewRat(2, 3), bigint), "error: 2/3 does not fit"},
		{written("\xff", str), "error: not UTF-8"},
		{written(evening, types.Of(types.Date)), "1969-12-31"},
		{written(evening, types.TimeOf(types.Timestamp, 3)), "1969-12-31 23:30:00.123"},
		{written(time.Time{}, types.Of(types.Date)), "NULL"},
		{written(evening.AddDate(9000, 0, 0), types.Of(types.Date)), "error: does not fit"},
		{written(25*time.Hour, types.Of(types.Time)), "error: does not fit"},
		{written(time.Second, bigint), "error: time.Duration cannot be written as BIGINT"},
		{written([]any{1, 2.0, nil, new(int8(3))}, types.ArrayOf(bigint)), "[1, 2, NULL, 3]"},
		{written([]any{"x"}, types.ArrayOf(bigint)), "error: element 1: the Go type string cannot be written as BIGINT"},
		{written(map[string]any{"note": "x", "extra": 1}, order), "(NULL, x)"},
		{written(struct {
			Note, Extra string
			OrderID     int
		}{"x", "y", 1}, order), "(1, x)"},
		{written(struct{ Note, OrderIDs string }{}, order), `error: nothing for the field "order_id"; did you mean OrderIDs?`},
		{written(struct{ OrderID, OrderId int }{}, order), "error: both"},
		{written(netip.Prefix{}, must(TypeOf(reflect.TypeFor[netip.Addr]()))), "error: cannot be written"},
	})
}

func TestReadingAsOtherTypes(t *testing.T) {
	noon := time.Date(2013, 1, 1, 12, 0, 0, 0, time.UTC)
	check(t, [][2]string{
		{read[uint8](255, bigint), "255"},
		{read[uint64](-1, bigint), "error: -1 does not fit in uint64"},
		{read[int8](200, bigint), "error: does not fit"},
		{read[int](-2, money), "-2"},
		{read[int]("2.5", money), "error: 2.50 does not fit in int"},
		{read[int](-2.0, double), "-2"},
		{read[int64](1e19, double), "error: does not fit"},
		{read[float32](1e39, double), "error: does not fit"},
		{read[float64]("2.5", money), "2.5"},
		{read[string]("2.5", money), "2.50"},
		{read[*big.Rat]("2.5", money), "5/2"},
		{read[int](nil, bigint), "error: use a pointer, *int"},
		{read[*int](nil, types.Of(types.Null)), "<nil>"},
		{read[string](1, bigint), "error: BIGINT cannot be read as the Go type string"},
		{read[time.Time](noon, types.TimeOf(types.TimestampLTZ, 3)), "2013-01-01 13:00:00 +0100 CET"},
		{read[time.Time](noon, types.TimeOf(types.Timestamp, 3)), "2013-01-01 12:00:00 +0000 UTC"},
		{read[[2]int]([]int{1}, types.ArrayOf(bigint)), "error: length 1 does not fit"},
		{read[any](map[[1]int]int{{1}: 1}, types.MapOf(types.ArrayOf(bigint), bigint)), "error: cannot be the key"},
		{read[struct{ Note string }](map[string]any{"note": "x"}, order), "{x}"},
		{read[struct{ OrderID int }](map[string]any{}, order), `error: field "order_id": the value is NULL`},
		{read[struct{ Notes string }](nil, order), "error: did you mean note?"},
	})
	_, err := RowReader[int](order.Fields, time.UTC)
	check(t, [][2]string{{fmt.Sprint(err), "error: is one column, but the table has 2 columns"}})
}

func TestFlatStructsNeedNoAllocation(t *testing.T) {
	type flat struct {
		base
		At    time.Time
		Ratio float64
		Count sql.NullInt64
	}
	columns, v := must(Columns[flat]()), &flat{base: base{1, "a name that is long"}, At: time.Unix(1, 0)}
	write, read := must(RowWriter[flat](columns, time.UTC))(), must(RowReader[flat](columns, time.UTC))()
	if n := testing.AllocsPerRun(200, func() { must(0, read(must(write(v)), v)) }); n > 0 {
		t.Errorf("%v allocations for a record", n)
	}
}
