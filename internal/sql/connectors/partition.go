package connectors

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/connector/file"
	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/text"
	"github.com/weir/weir/internal/sql/types"
)

const (
	// hiveNoValue is Hive's name for the partition of NULL, which package file gives to the empty value.
	hiveNoValue = "__HIVE_DEFAULT_PARTITION__"
	// maxPartition is the most bytes of an escaped value that package file keeps whole in a folder's name.
	maxPartition = 180
)

func (t *fileTable) checkPartitions() error {
	if len(t.stored) == 0 && len(t.Partitions) > 0 {
		return errors.New("all columns are partition columns, which leaves none for the files")
	}
	for _, c := range part(t.Partitions).fields(t.Spec) {
		if c.Type.Kind.Form() == types.AsText && c.Type.Kind != types.String {
			return fmt.Errorf("the partition column %s is of type %v, which cannot be in a folder's name", c.Name, c.Type)
		}
	}
	return nil
}

// readPartitions sets each partition column from the last folder of a path that is named for it.
func (t *fileTable) readPartitions(b *row.Builder, path string) error {
	path = "/" + filepath.ToSlash(path)
	folders := path[:strings.LastIndexByte(path, '/')]
	for _, i := range t.Partitions {
		c := t.Columns[i]
		at := strings.LastIndex(folders, "/"+c.Name+"=")
		if at < 0 {
			return fmt.Errorf("the table is partitioned by %s, and the file is in no folder named %[1]s=VALUE", c.Name)
		}
		value, _, _ := strings.Cut(folders[at+len(c.Name)+2:], "/")
		if value == hiveNoValue {
			continue
		}
		if plain, err := url.PathUnescape(value); err == nil { // other writers leave a lone % as it is
			value = plain
		}
		if value == t.noValue {
			continue
		}
		if err := text.NewParser(c.Type, t.Zone)(value, b, i); err != nil {
			return fmt.Errorf("the partition column %s: %w", c.Name, err)
		}
	}
	return nil
}

// partitionedSink gives the format the stored columns, and has the folders' values travel in Head.
func (t *fileTable) partitionedSink() connector.Sink[row.Record] {
	var by file.Partitioning[row.Record]
	for level, i := range t.Partitions {
		by = by.Then(t.Columns[i].Name, func(r row.Record) string { return r.Head.Text(level) })
	}
	noValue := t.noValue
	if noValue == hiveNoValue {
		noValue = ""
	}
	return mapSink(file.PartitionedSink(t.path, t.Format, by, t.writing...), func() func(row.Record) (row.Record, error) {
		var b row.Builder
		var value []byte
		zone := calendar.In(t.Zone)
		return func(r row.Record) (row.Record, error) {
			b.Begin(len(t.Partitions))
			for level, i := range t.Partitions {
				if value = value[:0]; !r.Tail.IsNull(i) {
					value = text.Append(value, r.Tail, i, t.Columns[i].Type, &zone)
				}
				if len(value) == 0 {
					value = append(value, noValue...)
				}
				if !fitsFolder(row.Seal(value)) {
					return r, connector.Permanent(fmt.Errorf("the partition column %s: %.40q… is too long for a folder's name: the limit is %d bytes, with punctuation counting as three",
						t.Columns[i].Name, value, maxPartition))
				}
				b.SetBytes(level, value)
			}
			r.Head = b.End()
			r.Tail = t.stored.cut(&b, r.Tail)
			return r, nil
		}
	})
}

// fitsFolder reports whether a value can be read back from the name of its folder.
func fitsFolder(value string) bool {
	size := 3 * len(value)
	if size <= maxPartition {
		return true
	}
	for _, r := range value {
		if unicode.IsLetter(r) || unicode.IsNumber(r) || strings.ContainsRune("-_.", r) {
			size -= 2 * len(string(r))
		}
	}
	return size <= maxPartition
}
