package cluster_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io/fs"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/config"
)

func TestTokenAdmitsAndIsShownNowhere(t *testing.T) {
	token, secret := strings.Repeat("sesame..", 1<<10), "of-the-bucket" // as long as a token may be
	c := newCounter(150_000)
	r := newRig(t, c.build)
	keys := []string{"cluster.workers", "2", "security.token", token, "s3.access-key", secret, "s3.secret-key", secret}
	r.lead(keys...)
	r.wantError(r.hire().wait(), "the token", "missing or wrong")
	r.wantError(r.hire("security.token", token[1:]).wait(), "missing or wrong")
	r.wantError(r.hire("security.token", token+"2").wait(), "at most 8192 characters")

	// Probes have no token.
	conn, err := grpc.NewClient(r.address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	r.must(err)
	health, err := grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{Service: "ready"})
	if _ = conn.Close(); health.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING {
		t.Errorf("the coordinator's health is %v, %v", health, err)
	}

	r.hire("security.token", token)
	r.hire("security.token", token)
	c.finish(r)
	shown := fmt.Sprintf("%s %+v %v", r.logged(), r.run.Stats(), config.Shared(r.coordinator(keys...).Keys))
	r.must(filepath.WalkDir(r.checkpoints, func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		shown += string(data)
		return err
	}))
	if strings.Contains(shown, token) || strings.Contains(shown, secret) {
		t.Error("a secret is in the log, the status, a snapshot or the keys for workers")
	}
}

// credentials returns the keys for a certificate from a new authority.
func credentials(r *rig) []string {
	dir := r.TempDir()
	save := func(name, kind string, der []byte, err error) string {
		r.must(err)
		r.must(os.WriteFile(filepath.Join(dir, name), pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return filepath.Join(dir, name)
	}
	rootPublic, rootKey, _ := ed25519.GenerateKey(nil)
	public, key, _ := ed25519.GenerateKey(nil)
	root := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	rootDER, rootErr := x509.CreateCertificate(rand.Reader, root, root, rootPublic, rootKey)
	certDER, certErr := x509.CreateCertificate(rand.Reader, &x509.Certificate{SerialNumber: big.NewInt(2), NotAfter: root.NotAfter}, root, public, rootKey)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	return []string{
		config.KeyTLSCert, save("tls.crt", "CERTIFICATE", certDER, certErr), config.KeyTLSKey, save("tls.key", "PRIVATE KEY", keyDER, keyErr),
		config.KeyTLSAuthority, save("ca.crt", "CERTIFICATE", rootDER, rootErr),
	}
}

func TestMutualTLS(t *testing.T) {
	c := newCounter(150_000)
	r := newRig(t, c.build)
	ours, theirs := credentials(r), credentials(r)
	r.lead(append(ours, "cluster.workers", "2")...)
	for i, keys := range [][]string{nil, theirs, append(theirs[:4:4], ours[4:]...)} { // the last trusts the coordinator
		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan error)
		before := strings.Count(r.logged(), "no coordinator yet")
		go func() { done <- weir.Run(ctx, "job", c.build, r.worker(keys...)) }()
		r.await("a refusal", func(s weir.Stats) bool {
			return strings.Count(r.logged(), "no coordinator yet") > before || len(s.Workers) > 0
		})
		cancel()
		if r.must(<-done); len(r.run.Stats().Workers) > 0 {
			t.Fatalf("stranger %d was admitted", i)
		}
	}
	r.hire(ours...)
	r.hire(ours...)
	c.finish(r)
	r.wantError(r.hire(append(ours, config.KeyTLSAuthority, ours[3])...).wait(), config.KeyTLSAuthority, "holds no certificate")
}

func TestAddressMayHaveAZone(t *testing.T) {
	r := newRig(t, newCounter(1).build)
	r.lead()
	host, port, err := net.SplitHostPort(r.address)
	r.must(err)
	// The coordinator's own address, in a form that needs no IPv6.
	r.hire("cluster.coordinator", net.JoinHostPort("::ffff:"+host+"%lo", port), "security.insecure", "true")
	r.await("the worker", func(s weir.Stats) bool { return len(s.Workers) > 0 })
}
