package kubernetes

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/election"
	"github.com/weir/weir/internal/testenv"
)

const (
	base      = "../../deploy/base"
	leaseName = "weir" // as in base
	patience  = time.Minute
)

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// A transcript collects a log.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *transcript) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *transcript) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (l *transcript) await(t *testing.T, part string) {
	t.Helper()
	await(t, fmt.Sprintf("%q in the log", part), func() bool { return strings.Contains(l.String(), part) })
}

func newTranscript(t *testing.T, name string) *transcript {
	l := new(transcript)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s:\n%s", name, l)
		}
	})
	return l
}

// A namespace is a test's own, and admits only pods of the restricted level.
type namespace struct {
	*testing.T
	name  string
	api   *rest.Config
	admin *rest.RESTClient
}

func newNamespace(t *testing.T) *namespace {
	t.Helper()
	testenv.Server(t, "kubernetes")
	t.Parallel()
	api, _, err := fromFile(config.Election{ConfigFile: os.Getenv("WEIR_TEST_KUBECONFIG")})
	must(t, err)
	api.QPS = -1
	admin, err := newClient(*api)
	must(t, err)
	n := &namespace{t, strings.ToLower(rand.Text()), api, admin}
	_, err = post[object](n, admin.Post().AbsPath("/api/v1/namespaces"), object{"metadata": object{
		"name":   n.name,
		"labels": object{"pod-security.kubernetes.io/enforce": "restricted", "pod-security.kubernetes.io/warn": "restricted"},
	}})
	must(t, err)
	return n
}

// An object is any of the API's, in JSON. Their Go types take long to build.
type object = map[string]any

func post[Answer any](n *namespace, request *rest.Request, body object) (answer Answer, err error) {
	n.Helper()
	text, err := json.Marshal(body)
	must(n.T, err)
	result := request.Body(text).SetHeader("Content-Type", "application/json").Do(n.Context())
	if err := result.Error(); err != nil {
		return answer, err
	}
	text, _ = result.Raw()
	must(n.T, json.Unmarshal(text, &answer))
	return answer, nil
}

// leases starts an administrator's request.
func (n *namespace) leases(verb string) *rest.Request {
	return n.admin.Verb(verb).Namespace(n.name).Resource("leases")
}

// deployed returns a namespace with the shipped manifests in it, once their RBAC is in force.
func deployed(t *testing.T) *namespace {
	t.Helper()
	n := newNamespace(t)
	n.kubectl("create", "--validate=false", "-k", base) // validation is slow, and has its own test
	for _, account := range []string{"coordinator", "worker"} {
		e, _ := n.join(n.settings(account))
		await(t, "the role of a "+account, func() bool {
			_, err := e.Leader(t.Context())
			return err == nil
		})
	}
	return n
}

func (n *namespace) kubectl(args ...string) []byte {
	n.Helper()
	cmd := exec.Command(os.Getenv("WEIR_TEST_KUBECTL"), append(args, "--namespace", n.name, "--warnings-as-errors",
		"--kubeconfig", os.Getenv("WEIR_TEST_KUBECONFIG"), "--cache-dir", n.TempDir())...)
	var stderr strings.Builder
	cmd.Env, cmd.Stderr = []string{"HOME=" + n.TempDir()}, &stderr
	out, err := cmd.Output()
	if err != nil {
		n.Fatalf("kubectl %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return out
}

func (n *namespace) token(account string) string {
	n.Helper()
	answer, err := post[struct{ Status struct{ Token string } }](n,
		n.admin.Post().AbsPath("/api/v1/namespaces", n.name, "serviceaccounts", "weir-"+account, "token"), object{})
	must(n.T, err)
	return answer.Status.Token
}

func (n *namespace) kubeconfig(server, token string) string {
	n.Helper()
	file := filepath.Join(n.TempDir(), "kubeconfig")
	must(n.T, os.WriteFile(file, fmt.Appendf(nil, `
clusters: [{name: c, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: u, user: {token: %q}}]
contexts: [{name: x, context: {cluster: c, user: u, namespace: %q}}]
current-context: x
`, server, n.api.CAFile, token, n.name), 0o600))
	return file
}

// settings are those of a shipped service account. No Lease of theirs expires within a test.
func (n *namespace) settings(account string) config.Election {
	n.Helper()
	return config.Election{
		Kind: config.Kubernetes, ConfigFile: n.kubeconfig(n.api.Host, n.token(account)),
		Duration: time.Hour, Renew: patience, Retry: 50 * time.Millisecond,
	}
}

func (n *namespace) join(settings config.Election) (election.Election, *transcript) {
	n.Helper()
	log := newTranscript(n.T, "a candidate")
	e, err := election.Open(leaseName, settings, slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	must(n.T, err)
	return e, log
}

// campaign starts to run for the Lease, and returns a function that waits for the outcome.
func (n *namespace) campaign(ctx context.Context, e election.Election, address string) func() (election.Term, error) {
	var (
		term election.Term
		err  error
		wg   sync.WaitGroup
	)
	wg.Go(func() {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		term, err = e.Lead(ctx, address)
	})
	n.Cleanup(func() {
		if wg.Wait(); err == nil {
			term.Resign()
		}
	})
	return func() (election.Term, error) {
		wg.Wait()
		return term, err
	}
}

func (n *namespace) lead(e election.Election, address string) election.Term {
	n.Helper()
	term, err := n.campaign(n.Context(), e, address)()
	must(n.T, err)
	return term
}

func (n *namespace) wantLeader(want string) {
	n.Helper()
	worker, _ := n.join(n.settings("worker"))
	if got, err := worker.Leader(n.Context()); got != want || err != nil {
		n.Fatalf("the leader is %q (%v), want %q", got, err, want)
	}
}
