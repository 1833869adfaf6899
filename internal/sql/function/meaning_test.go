package function

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/types"
)

// Two calls with one ID are evaluated as one, and share state across a restore.
func TestCallsWithOneIDHaveOneValue(t *testing.T) {
	elsewhere := Env{Zone: orPanic(time.LoadLocation("Asia/Kathmandu"))}
	values := map[expr.ID]expr.ID{}
	for _, line := range scriptLines(t) {
		c := parseCall(line.sql)
		args := bindEach(c.Args)
		for i, arg := range args {
			varied := slices.Replace(slices.Clone(args), i, i+1, expr.NewColumn("c", arg.Type, expr.Hash("column", arg.ID)))
			for _, env := range []Env{inNewYork, elsewhere} {
				e, err := env.Call(c.Name, varied...)
				if err != nil {
					continue
				}
				value := e.Replace(func(e *expr.Expr) *expr.Expr { return map[expr.ID]*expr.Expr{varied[i].ID: arg}[e.ID] }).ID
				if other, ok := values[e.ID]; ok && other != value {
					t.Errorf("%s: the ID of %s leaves out a part of its meaning", line.place, line.sql)
				}
				values[e.ID] = value
			}
		}
	}
}

// The planner finds the bounds of an interval join by this shape.
func TestShiftedTimesAreSums(t *testing.T) {
	at, hour := expr.NewColumn("t", tyStamp, "t"), expr.Word(types.Of(types.Duration), calendar.Hour)
	for _, c := range []struct {
		e    *expr.Expr
		name string
	}{
		{resultOf("+", at, hour), "+"}, {resultOf("+", hour, at), "+"}, {resultOf("-", at, hour), "-"},
		{resultOf("TIMESTAMPADD", expr.Text("MINUTE"), anInt(60), at), "+"},
	} {
		if !c.e.Is(c.name) || c.e.Args[0].ID != at.ID || c.e.Args[1].ID != hour.ID {
			t.Errorf("%v is not t %s an hour", c.e, c.name)
		}
	}
}

func TestClocks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(1234567 * time.Microsecond) // from the start of 2000
		for name, want := range map[string]string{
			"NOW": "TIMESTAMP_LTZ(3) 1999-12-31 19:00:01.234", "CURRENT_TIMESTAMP": "TIMESTAMP_LTZ(3) 1999-12-31 19:00:01.234",
			"PROCTIME": "TIMESTAMP_LTZ(3) 1999-12-31 19:00:01.234", "CURRENT_ROW_TIMESTAMP": "TIMESTAMP_LTZ(3) 1999-12-31 19:00:01.234",
			"LOCALTIMESTAMP": "TIMESTAMP(3) 1999-12-31 19:00:01.234", "LOCALTIME": "TIME(0) 19:00:01", "CURRENT_TIME": "TIME(0) 19:00:01",
			"CURRENT_DATE": "DATE 1999-12-31", "UNIX_TIMESTAMP": "BIGINT 946684801",
		} {
			checkAnswers(t, callGives(want, name))
			if e := resultOf(name); !e.Is(name) || e.Stability != expr.Clock {
				t.Errorf("%s is not a call that reads the clock", name)
			}
		}
	})
}

func TestUUID(t *testing.T) {
	e, form := resultOf("UUID"), regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`)
	r := newRunner(e, 2, "")
	if err, ids := r.run(), r.out.Texts; err != nil || e.Stability != expr.Volatile || !form.MatchString(ids[0]) || ids[0] == ids[1] {
		t.Errorf("got %q and the error %v", ids, err)
	}
}

func TestEveryFunctionIsDocumented(t *testing.T) {
	page := string(orPanic(os.ReadFile("../../../docs/sql-functions.md")))
	reference, _, _ := strings.Cut(page, "## Differences from Flink")
	for _, name := range Names() {
		if !regexp.MustCompile("`[^`\n]*\\b" + name + "\\b[^`\n]*`").MatchString(reference) {
			t.Errorf("docs/sql-functions.md lacks %s", name)
		}
	}
}
