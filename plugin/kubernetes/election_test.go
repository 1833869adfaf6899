package kubernetes

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	coordination "k8s.io/api/coordination/v1"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/election"
	"github.com/weir/weir/internal/fault"
)

// Nothing connects to these.
const first, second = "127.0.0.1:1", "[::1]:2"

// What a candidate logs.
const sawRival, renewalLate = "another holds the Lease", "overdue for renewal"

func deposed(term election.Term) bool { return closed(term.Deposed()) }

func TestStandbyTakesOverFromALeaderThatResigns(t *testing.T) {
	n := deployed(t)
	n.wantLeader("")
	a, _ := n.join(n.settings("coordinator"))
	term := n.lead(a, first)

	b, log := n.join(n.settings("coordinator"))
	outcome := n.campaign(t.Context(), b, second)
	log.await(t, sawRival)
	n.wantLeader(first)

	term.Resign()
	next, err := outcome()
	must(t, err)
	term.Resign() // which must leave another's Lease alone
	n.wantLeader(second)
	next.Resign()
	n.wantLeader("")
}

func TestAProcessAtTheLeadersAddressStandsByUntilItsContextEnds(t *testing.T) {
	n := deployed(t)
	a, _ := n.join(n.settings("coordinator"))
	term := n.lead(a, first)

	b, log := n.join(n.settings("coordinator"))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	outcome := n.campaign(ctx, b, first)
	log.await(t, sawRival)
	cancel()
	if _, err := outcome(); !errors.Is(err, context.Canceled) || deposed(term) {
		t.Errorf("the standby got %v; the leader is deposed: %t", err, deposed(term))
	}
	n.wantLeader(first)
}

// A link leads to the API server. While it is cut, it passes nothing on.
type link struct{ cut atomic.Bool }

type linkWriter struct {
	*link
	to io.Writer
}

func (w linkWriter) Write(p []byte) (int, error) {
	if w.cut.Load() {
		return 0, net.ErrClosed
	}
	return w.to.Write(p)
}

// cutOffLeader returns a leader that has missed its deadline to renew a short Lease.
func (n *namespace) cutOffLeader() (election.Term, *link) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(n.T, err)
	n.Cleanup(func() { listener.Close() })
	l := new(link)
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(linkWriter{l, to}, from)
		to.Close()
		from.Close()
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", strings.TrimPrefix(n.api.Host, "https://")); err == nil {
				go pass(near, far)
				go pass(far, near)
			}
		}
	}()

	settings := n.settings("coordinator")
	settings.ConfigFile = n.kubeconfig("https://"+listener.Addr().String(), n.token("coordinator"))
	settings.Duration, settings.Renew = time.Second, 500*time.Millisecond
	e, log := n.join(settings)
	term := n.lead(e, first)
	l.cut.Store(true)
	log.await(n.T, renewalLate)
	return term, l
}

func (n *namespace) awaitRenewal() {
	n.Helper()
	since := time.Now()
	await(n.T, "a renewal", func() bool {
		var found coordination.Lease
		err := n.leases("GET").Name(leaseName).Do(n.Context()).Into(&found)
		return err == nil && found.Spec.RenewTime.After(since)
	})
}

func TestALeaderOutlastsAnOutageAndTheLossOfItsLease(t *testing.T) {
	n := deployed(t)
	term, link := n.cutOffLeader()
	link.cut.Store(false)
	n.awaitRenewal()
	must(t, n.leases("DELETE").Name(leaseName).Do(t.Context()).Error())
	n.awaitRenewal()
	if n.wantLeader(first); deposed(term) {
		t.Error("it was deposed, though nobody else has led")
	}
}

func TestStandbyTakesOverFromALeaderThatFallsSilent(t *testing.T) {
	for name, leader := range map[string]string{"and stays": second, "and resigns": ""} {
		t.Run(name, func(t *testing.T) {
			n := deployed(t)
			old, link := n.cutOffLeader()
			b, _ := n.join(n.settings("coordinator"))
			if next := n.lead(b, second); leader == "" {
				next.Resign()
			}
			if deposed(old) {
				t.Error("it was deposed before it could know")
			}
			link.cut.Store(false)
			await(t, "the old leader to notice", func() bool { return deposed(old) })
			old.Resign()
			n.wantLeader(leader)
		})
	}
}

func TestRefusalsAreExplained(t *testing.T) {
	n := deployed(t)
	refused := func(settings config.Election, parts ...string) {
		t.Helper()
		e, _ := n.join(settings)
		_, err := n.campaign(t.Context(), e, first)()
		wantError(t, err, parts...)
	}
	refused(n.settings("worker"), "cannot create the Lease "+n.name+"/weir", "role must allow", "weir-worker")
	a, _ := n.join(n.settings("coordinator"))
	n.lead(a, first).Resign()
	refused(n.settings("worker"), "cannot update", "role must allow")

	s := n.settings("coordinator")
	s.Lease = "other"
	refused(s, "cannot get the Lease "+n.name+"/other", "role must allow")
	e, _ := n.join(s)
	_, err := e.Leader(t.Context())
	if wantError(t, err, "cannot get", "role must allow"); !fault.IsPermanent(err) {
		t.Error("a worker would go on waiting")
	}

	s.ConfigFile = n.kubeconfig(n.api.Host, "wrong")
	refused(s, "does not accept the credentials")

	s.ConfigFile, s.Namespace = os.Getenv("WEIR_TEST_KUBECONFIG"), "missing"
	refused(s, `namespaces "missing" not found`)

	s.Namespace = n.name
	_, err = post[object](n, n.leases("POST"), object{"metadata": object{"name": s.Lease}, "spec": object{"holderIdentity": "some-controller"}})
	must(t, err)
	e, _ = n.join(s)
	_, err = e.Leader(t.Context())
	wantError(t, err, "some-controller", "kubernetes.cluster-id")
}

func TestBadSettingsAreRefusedAndNothingIsGuessed(t *testing.T) {
	home := t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(home, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o777))
		must(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	// Open connects to nothing.
	sound := write(".kube/config", `
clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}]
contexts: [{name: x, context: {cluster: c}}]
current-context: x`)
	t.Setenv("HOME", home)
	t.Setenv("KUBECONFIG", sound)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")

	try := func(job string, settings config.Election) error {
		_, err := open(job, settings, slog.New(slog.DiscardHandler))
		return err
	}
	must(t, try("My Job", config.Election{ConfigFile: sound, Lease: "my-job"}))
	wantError(t, try("My Job", config.Election{ConfigFile: sound}), `"My Job"`, "kubernetes.cluster-id")
	wantError(t, try("job", config.Election{ConfigFile: sound, Namespace: "a/b"}), `"a/b"`, "kubernetes.namespace")
	wantError(t, try("job", config.Election{}), "not in a pod", "kubernetes.config.file")
	for _, file := range []string{filepath.Join(home, "missing"), write("empty", ""), write("broken", "{")} {
		wantError(t, try("job", config.Election{ConfigFile: file}), "kubernetes.config.file", file)
	}
}
