//go:build unix

package main

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/weir/weir/bench/internal/reference"
)

func TestWeirMatchesTheReference(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	const n = 20_000
	fake, err := kfake.NewCluster(kfake.NumBrokers(1))
	must(err)
	defer fake.Close()
	brokers := fake.ListenAddrs()[0]
	c, err := connect(brokers)
	must(err)
	defer c.close()
	in, err := c.load(t.Context(), n)
	must(err)
	out, err := c.create(t.Context())
	must(err)

	_, err = runWeir(t.Context(), brokers, in, out, n)
	must(err)
	must(c.check(t.Context(), out, reference.Window(n, users)))
	if err := c.check(t.Context(), out, reference.Window(n-1, users)); err == nil || !strings.Contains(err.Error(), "checksum") {
		t.Errorf("the check of another result gave %v", err)
	}
}
