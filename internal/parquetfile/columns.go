package parquetfile

import (
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"
	spec "github.com/parquet-go/parquet-go/format"
)

// RowGroupSize bounds what an encoder holds, but for the record that crosses it.
const RowGroupSize = 16 << 20

// A Row holds, for each column of the file, the values that are not yet used.
type Row [][]parquet.Value

// Take returns the next value of a column.
func (r Row) Take(column int) parquet.Value {
	v := r[column][0]
	r[column] = r[column][1:]
	return v
}

// Leaves are the columns to be read, in the order in which they were matched.
type Leaves []int

// Add adds a leaf, and reports whether it is new.
func (l *Leaves) Add(c *parquet.Column) bool {
	if slices.Contains(*l, c.Index()) {
		return false
	}
	*l = append(*l, c.Index())
	return true
}

// Absence returns a function that reports whether c is null or empty next, and if
// so passes over it. Its leaves are those matched from first on.
func (l *Leaves) Absence(c *parquet.Column, first int) func(Row) bool {
	leaves, level := slices.Clone((*l)[first:]), levelsOf(c).definition
	return func(r Row) bool {
		if r[leaves[0]][0].DefinitionLevel() >= level {
			return false
		}
		for _, leaf := range leaves {
			r[leaf] = r[leaf][1:]
		}
		return true
	}
}

// Repetition returns a function that reports whether another element of c is next.
func (l *Leaves) Repetition(c *parquet.Column, first int) func(Row) bool {
	leaf, level := (*l)[first], levelsOf(c).repetition
	return func(r Row) bool { return len(r[leaf]) > 0 && r[leaf][0].RepetitionLevel() == level }
}

type levels struct{ definition, repetition int }

// levelsOf works up from a leaf, since only leaves know theirs.
func levelsOf(c *parquet.Column) levels {
	if c.Leaf() {
		return levels{c.MaxDefinitionLevel(), c.MaxRepetitionLevel()}
	}
	child := c.Columns()[0]
	l := levelsOf(child)
	if !child.Required() {
		l.definition--
	}
	if child.Repeated() {
		l.repetition--
	}
	return l
}

// IsEarlyList reports whether the repeated level of a list is itself the element, as early writers had it.
func IsEarlyList(list *parquet.Column) bool {
	level := list.Columns()[0]
	return len(level.Columns()) != 1 || level.Name() == "array" || level.Name() == list.Name()+"_tuple"
}

// Logical returns the annotation of a type, if it is an L.
func Logical[L spec.LogicalTypeValue](t parquet.Type) (l L, ok bool) {
	if annotation := t.LogicalType(); annotation != nil {
		l, ok = annotation.Value.(L)
	}
	return l, ok
}

// Int96Time reads a time of Spark, Impala or Flink: nanoseconds, then a Julian day.
func Int96Time(v parquet.Value) time.Time {
	const day, julianEpoch = 24 * 60 * 60, 2440588
	words := v.Int96()
	return time.Unix((int64(words[2])-julianEpoch)*day, int64(words[1])<<32|int64(words[0]))
}
