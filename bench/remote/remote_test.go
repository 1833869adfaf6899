//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/pprof"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/bench/internal/gauge"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func needS3(t *testing.T) {
	t.Helper()
	if os.Getenv(serverVariable) == "" {
		report := t.Skipf
		if os.Getenv("CI") != "" {
			report = t.Fatalf
		}
		report("this test needs a server; run: .ci/with-servers %s -- go test", "s3")
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
}

// wantFigures runs a subcommand, and requires each named figure to be above zero somewhere.
func wantFigures(t *testing.T, args []string, names ...string) {
	t.Helper()
	var out bytes.Buffer
	must(t, dispatch(t.Context(), append(args, "--settle", "20ms"), &out))
	t.Log(out.String())
	if !json.Valid(out.Bytes()) || strings.Count(out.String(), "\n") != 1 {
		t.Error("that is not one line of JSON")
	}
	for _, name := range names {
		if !regexp.MustCompile(`"` + name + `":[0.]*[1-9]`).Match(out.Bytes()) {
			t.Errorf("there is no %s", name)
		}
	}
}

func TestRestore(t *testing.T) {
	needS3(t)
	wantFigures(t, strings.Fields("restore --gb 0.0005 --delay 1ms --limit 120ms"), "first_output_seconds", "chain", "percent_read", "seconds")
}

func TestCold(t *testing.T) {
	needS3(t)
	wantFigures(t, strings.Fields("cold --gb 0.002 --delay 1ms --warm-up 10 --reads 50 --serial-reads 10 --rounds 1"), "ratio")
}

func TestCompactor(t *testing.T) {
	program := filepath.Join(t.TempDir(), "weir")
	if output, err := exec.Command("go", "build", "-o", program, "../../cmd/weir").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	// So many runs are written that the job has to wait for a compaction.
	args := append(strings.Fields("compactor --gb 0.02 --memory 32mb --parallelism 1 --threshold 1kb --reads 1000 --weir"), program)
	wantFigures(t, args, "compacted", "compacted_remotely", "checked")
	wantFigures(t, append(args, "--kill", "--life", "10ms"), "kills", "checked")
}

func TestSearchable(t *testing.T) {
	wantFigures(t, strings.Fields("searchable --input ../../examples/flights/blizzard.csv --copies 1 --reads 500 --rounds 1"), "size_ratio", "read_ratio")
}

func TestAWrongValueIsNoticed(t *testing.T) {
	b, d := bench{dir: t.TempDir()}, noise(1e-5)
	_, err := d.build(t.Context(), b.configure(b.dir, 1), 0)
	must(t, err)
	d.value = func(int64) string { return "another" }
	if err := readBack(t.Context(), d, b.configure(b.dir, 1), 1); err == nil || !strings.Contains(err.Error(), "wrong value") {
		t.Errorf("the check gave %v", err)
	}
}

func TestRequestsAtOnceAreOneLinkOfTheChain(t *testing.T) {
	const rounds, width = 3, 4
	var arrived, answered sync.WaitGroup
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		arrived.Done()
		arrived.Wait()
		_, _ = w.Write([]byte("12345"))
	}))
	defer store.Close()
	target, err := url.Parse(store.URL)
	must(t, err)
	p := newProxy(target)
	meter := p.reset(0)
	for range rounds {
		arrived.Add(width)
		for range width {
			answered.Go(func() { p.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)) })
		}
		answered.Wait()
	}
	if got, want := meter.read(), (traffic{rounds * width, rounds * width * 5, rounds}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestTimeIsFoundByFunction(t *testing.T) {
	var profile bytes.Buffer
	must(t, pprof.StartCPUProfile(&profile))
	for d, end := noise(1), gauge.CPU()+200*time.Millisecond; gauge.CPU() < end; {
		d.value(0)
	}
	pprof.StopCPUProfile()
	for pattern, want := range map[*regexp.Regexp]bool{regexp.MustCompile(t.Name()): true, compacting: false} {
		spent, err := timeUnder(bytes.NewReader(profile.Bytes()), pattern)
		if must(t, err); spent > time.Millisecond != want {
			t.Errorf("%v was spent under %s", spent, pattern)
		}
	}
}
