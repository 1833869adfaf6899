package connectors_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/sql/types"
)

func files(path, format string) tab {
	return tab{connector: "filesystem", options: []string{"path=" + path, "format=" + format}}
}

func TestFilesAddUp(t *testing.T) {
	d := files("file://"+t.TempDir(), "csv")
	d.write(t, "+I 1|ann")
	d.with("sink.rolling-policy.file-size=1 MB").write(t, "+I 2|bob")
	same(t, sorted(d.read(t)), "+I 1|ann", "+I 2|bob")
}

func TestPartitionsAreInThePath(t *testing.T) {
	dir := t.TempDir()
	d := files(dir, "json")
	d.columns, d.partitions = []types.Field{{Name: "day", Type: types.Of(types.Date)}, idName[0], idName[1]}, []int{2, 0}
	lines := []string{"+I 2024-01-02|1|a/b %é", "+I NULL|2|../..", "+I NULL|3|NULL"}
	d.write(t, lines...)
	same(t, sorted(d.read(t)), lines...)
	same(t, sorted(d.with("path="+dir+"/name=a*/*").read(t)), lines[0])

	found, _ := filepath.Glob(dir + "/name=__DEFAULT_PARTITION__/day=__DEFAULT_PARTITION__/part-*")
	if len(found) != 1 {
		t.Fatalf("the default partition has the files %q", found)
	}
	content, err := os.ReadFile(found[0])
	must(t, err)
	same(t, []string{string(content)}, `{"id":3}`+"\n")

	longest := "+I NULL|4|" + strings.Repeat("/", 60)
	other := d.with("path="+t.TempDir(), "partition.default-name=__HIVE_DEFAULT_PARTITION__")
	other.write(t, longest)
	same(t, other.read(t), longest)
	fails(t, other.insert(t, parse(t, d.columns, longest+"x")), "too long for a folder's name")

	_, err = d.with("path=" + folder(t, "name=x/a.json", "{}")).records(t)
	fails(t, err, "in no folder named day=VALUE")
	_, err = d.with("path=" + folder(t, "name=x/day=soon/a.json", "{}")).records(t)
	fails(t, err, "a.json: the partition column day")
}

func TestFileMetadataAndPattern(t *testing.T) {
	dir := folder(t, "a.json", `{"id":1}`+"\n{\n", "b.txt", "{}")
	path := filepath.Join(dir, "a.json")
	must(t, os.Chtimes(path, time.Time{}, time.UnixMilli(1500)))
	d := files(dir, "json").with(`source.path.regex-pattern=/.*\.json`)
	d.metadata = []string{"file.size", "file.name", "file.path", "file.modification-time"}
	_, err := d.records(t)
	fails(t, err, "a.json, line 2")
	same(t, d.with("json.ignore-parse-errors=true").read(t), "+I 1|NULL|11|a.json|"+path+"|1970-01-01 00:00:01.500")
}

const update = `{"op":"u","before":{"id":1,"name":"ann"},"after":{"id":1,"name":"bob"}}`

func TestChangelogFilesAreReadInOrder(t *testing.T) {
	padding := strings.Repeat(strings.Repeat(" ", 1<<16)+"\n", 40) // more than a usual split
	d := files(folder(t, "1.json", `{"op":"c","after":{"id":1,"name":"ann"}}`+"\n"+padding, "2.json", update), "debezium-json").with("scan.parallelism=4")
	source, err := d.source()
	must(t, err)
	if splits, err := source.Splits(t.Context()); err != nil || len(splits) != 2 || source.Parallelism != 1 {
		t.Errorf("%d splits for %d subtasks, %v", len(splits), source.Parallelism, err)
	}
	d.metadata = []string{"file.name"}
	same(t, d.read(t), "+I 1|ann|1.json", "-U 1|ann|2.json", "+U 1|bob|2.json")

	d = files(t.TempDir(), "debezium-json")
	d.write(t, "+I 1|ann", "-U 1|ann", "+U 1|bob")
	same(t, d.read(t), "+I 1|ann", "-D 1|ann", "+I 1|bob")
}

func TestMonitoredFolderHasNoEnd(t *testing.T) {
	source, err := files(t.TempDir(), "debezium-json").with("source.monitor-interval=3 s").source()
	must(t, err)
	must(t, source.Source.(connector.Validator).Validate())
	if interval := source.Source.(connector.Discoverer).DiscoveryInterval(); source.Bounded || interval != 3*time.Second {
		t.Errorf("bounded is %v, and the interval %v", source.Bounded, interval)
	}
}
