package kubernetes

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	coordination "k8s.io/api/coordination/v1"
	"k8s.io/client-go/rest"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/election"
	"github.com/weir/weir/internal/fault"
)

// A mock is an API server with one Lease, for what needs a fake clock or a fault at one step.
type mock struct {
	mu      sync.Mutex
	lease   coordination.Lease
	version int
}

// A line is one process's way to the mock. Its faults are set while the process waits.
type line struct {
	*mock
	refusal int  // the status of every answer
	deaf    bool // the answer to a write is lost
	log     *transcript
}

func (l *line) RoundTrip(r *http.Request) (*http.Response, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Warning", `299 - "a word from the server"`)
	var next coordination.Lease
	switch writes := r.Method != http.MethodGet; {
	case l.refusal != 0:
		w.WriteHeader(l.refusal)
	case !writes && l.version == 0:
		w.WriteHeader(http.StatusNotFound)
	case writes && (json.NewDecoder(r.Body).Decode(&next) != nil || next.ResourceVersion != l.lease.ResourceVersion):
		w.WriteHeader(http.StatusConflict)
	case writes:
		l.version++
		next.ResourceVersion = strconv.Itoa(l.version)
		l.lease = next
		if l.deaf {
			return nil, io.ErrUnexpectedEOF
		}
		fallthrough
	default:
		_ = json.NewEncoder(w).Encode(&l.lease)
	}
	return w.Result(), nil
}

func (l *line) set(refusal int, deaf bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refusal, l.deaf = refusal, deaf
}

// join returns an election with the default times.
func (m *mock) join(t *testing.T) (*lease, *line) {
	l := &line{mock: m, log: newTranscript(t, "a candidate")}
	client, err := newClient(rest.Config{Host: "http://127.0.0.1:1", Transport: l, QPS: -1})
	must(t, err)
	return &lease{
		settings: config.Election{Lease: leaseName, Namespace: "job", Duration: 15 * time.Second, Renew: 10 * time.Second, Retry: 2 * time.Second},
		client:   client, log: slog.New(slog.NewTextHandler(l.log, nil)),
	}, l
}

// stand runs for the Lease until the test ends, and returns a channel that is closed if it wins.
func stand(t *testing.T, e election.Election, address string) <-chan struct{} {
	won, over := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(over)
		term, err := e.Lead(t.Context(), address)
		if err == nil {
			close(won)
			<-t.Context().Done()
			term.Resign()
		} else if !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	}()
	t.Cleanup(func() { <-over })
	synctest.Wait()
	return won
}

func TestStandbyWaitsAsLongAsTheLeaderAskedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := new(mock)
		a, line := m.join(t)
		term, err := a.Lead(t.Context(), first)
		must(t, err)
		defer term.Resign()
		time.Sleep(time.Second)
		b, _ := m.join(t)
		b.settings.Duration = 2 * time.Second
		won := stand(t, b, second)

		time.Sleep(time.Minute - time.Second/2) // just after a renewal
		line.set(http.StatusServiceUnavailable, false)
		time.Sleep(9 * time.Second)
		if strings.Contains(line.log.String(), renewalLate) {
			t.Error("the leader warned before its deadline")
		}
		time.Sleep(6 * time.Second)
		if closed(won) || !strings.Contains(line.log.String(), renewalLate) {
			t.Fatal("the standby did not wait, or the leader did not warn")
		}
		time.Sleep(3 * time.Second)
		if !closed(won) || deposed(term) {
			t.Fatalf("the standby has won: %t; the leader is deposed: %t", closed(won), deposed(term))
		}
		line.set(0, false)
		if time.Sleep(3 * time.Second); !deposed(term) {
			t.Error("the leader did not notice")
		}
	})
}

func TestWriteWhoseAnswerIsLostDeposesNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, line := new(mock).join(t)
		line.set(0, true)
		time.AfterFunc(time.Second, func() { line.set(0, false) })
		start := time.Now()
		term, err := a.Lead(t.Context(), first)
		must(t, err)
		if took := time.Since(start); took != a.settings.Retry {
			t.Errorf("it took %v to see that it had won", took)
		}
		line.set(0, true)
		time.Sleep(5 * time.Second)
		term.Resign()
		if leader, err := a.Leader(t.Context()); deposed(term) || leader != "" || err != nil {
			t.Errorf("deposed: %t; after it resigned the leader is %q, %v", deposed(term), leader, err)
		}
	})
}

func TestRefusalPassesForThoseOnceAdmitted(t *testing.T) {
	for _, status := range []int{http.StatusUnauthorized, http.StatusForbidden} {
		synctest.Test(t, func(t *testing.T) {
			m := new(mock)
			a, _ := m.join(t)
			term, err := a.Lead(t.Context(), first)
			must(t, err)
			b, line := m.join(t)
			won := stand(t, b, second)
			line.set(status, false)
			if _, err := b.Leader(t.Context()); err == nil || fault.IsPermanent(err) {
				t.Errorf("a worker would get %v", err)
			}
			time.Sleep(5 * time.Second)
			term.Resign()
			line.set(0, false)
			if time.Sleep(2 * time.Second); !closed(won) {
				t.Error("the standby gave up")
			}
			if !strings.Contains(line.log.String(), "a word from the server") {
				t.Error("client-go's log does not reach the job's")
			}
		})
	}
}
