package inproc_test

import (
	"strings"
	"testing"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/connector/inproc"
)

func TestSliceResumes(t *testing.T) {
	d := open(t, inproc.FromSlice(count(5)), nil)
	expectRead(d, 2, 0, 1)
	expectRest(open(t, inproc.FromSlice(count(5)), d.position()), 2, 3, 4)
	expectRest(open(t, inproc.FromSlice(count(2)), d.position()))
}

func TestEmptySlice(t *testing.T) { expectRest(open(t, inproc.FromSlice[int](nil), nil)) }

func TestShorterSliceIsRefused(t *testing.T) {
	d := open(t, inproc.FromSlice(count(5)), nil)
	expectRead(d, 3, 0, 1, 2)
	shorter, split := inproc.FromSlice(count(2)), connector.Split{Position: d.position()}
	_, openErr := shorter.Open(t.Context(), newTask(2), split)
	for _, err := range []error{openErr, shorter.(connector.Resumer).Resume(t.Context(), []connector.Split{split})} {
		if !connector.IsPermanent(err) || !strings.Contains(err.Error(), "has 2 items, but the checkpoint was taken after 3") {
			t.Errorf("got %v", err)
		}
	}
}
