package table

import (
	"bytes"
	"flag"
	"os"
	"testing"
)

var regenerate = flag.Bool("regenerate", false, "write the tables in testdata anew; never to mend a failure to read them")

func TestGoldenTablesAreRead(t *testing.T) {
	for c, n := range map[Compression]int{Snappy: 100, Zstd: 100, Uncompressed: 100, Searchable: 1100} {
		path, want := "testdata/v1/"+string(c), sample(n)
		if *regenerate {
			must(t, os.WriteFile(path, write(t, c, want), 0o666))
		}
		file, err := os.ReadFile(path)
		must(t, err)
		got, err := read(bytes.NewReader(file), len(file), everything)
		if must(t, err); !equal(got, want) {
			t.Errorf("%s holds other entries", path)
		}
	}
}
