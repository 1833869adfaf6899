package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/weir/weir/connector"
)

const (
	// requestPatience is how long a request is repeated while its failure may pass.
	requestPatience = 30 * time.Second
	// closePatience bounds the courtesies of a Close, which must not hold up a restart.
	closePatience = 3 * time.Second
	// maxInflated is the most bytes that a compressed batch may turn into.
	maxInflated = 128 << 20
)

// A cluster is the way to a set of brokers.
type cluster struct {
	brokers     []string
	tls         *tls.Config
	sasl        sasl.Mechanism
	acceptsLoss bool

	// Sources and sinks are never closed, so their client lives only while it has users.
	mu     sync.Mutex
	shared *kgo.Client
	users  int
}

func newCluster(brokers string) (*cluster, error) {
	c := &cluster{brokers: splitList(brokers)}
	for _, address := range c.brokers {
		if strings.Contains(address, "@") { // not repeated, since it may hold a password
			return c, errors.New("a broker's address cannot hold a user; give kafka.SASL")
		}
		if host, port, err := net.SplitHostPort(address); err != nil || host == "" || !isPort(port) {
			return c, fmt.Errorf("the broker %q is not of the form host:port", address)
		}
	}
	return c, nil
}

func isPort(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

func splitList(list string) []string {
	items := strings.Split(list, ",")
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return items
}

// versions keeps clients to the transaction protocol from before KIP-890's second
// part, which every cluster speaks. A broker of Kafka 4 offers EndTxn 5 whatever its
// cluster's transaction.version, and at 0 then fails the commit. What the newer protocol
// adds, an epoch for each transaction, comes here from a producer for each.
var versions = sync.OnceValue(func() *kversion.Versions {
	v := kversion.Stable()
	v.SetMaxKeyVersion(kmsg.EndTxn.Int16(), 4)
	return v
})

// connect returns a new client, which dials only when it is used.
func (c *cluster) connect(options ...kgo.Opt) (*kgo.Client, error) {
	common := []kgo.Opt{
		kgo.SeedBrokers(c.brokers...), kgo.ClientID("weir"), kgo.DisableClientMetrics(),
		kgo.MetadataMinAge(250 * time.Millisecond), // the default delays recovery by seconds
		kgo.MaxDecompressBatchBytes(maxInflated), kgo.MaxVersions(versions()),
	}
	if c.tls != nil {
		common = append(common, kgo.DialTLSConfig(c.tls))
	}
	if c.sasl != nil {
		common = append(common, kgo.SASL(c.sasl))
	}
	client, err := kgo.NewClient(append(common, options...)...)
	return client, connector.Permanent(err)
}

// acquire returns the shared client, which the caller must release.
func (c *cluster) acquire() (_ *kgo.Client, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.users == 0 {
		if c.shared, err = c.connect(); err != nil {
			return nil, err
		}
	}
	c.users++
	return c.shared, nil
}

func (c *cluster) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.users--; c.users == 0 {
		c.shared.Close()
	}
}

// ask calls request with the shared client, again while it fails for a reason that
// Kafka calls passing, such as a leader's election. Request must be idempotent.
func (c *cluster) ask(ctx context.Context, request func(*kgo.Client) error) error {
	client, err := c.acquire()
	if err != nil {
		return err
	}
	defer c.release()
	deadline := time.Now().Add(requestPatience)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := request(client)
		passing := kerr.IsRetriable(err) || errors.Is(err, kerr.ConcurrentTransactions)
		if !passing || connector.IsPermanent(err) || time.Now().After(deadline) || !sleep(ctx, pause) {
			return c.explain(err)
		}
	}
}

// sleep reports whether it slept for all of d.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// incurable are the refusals that a restart would only meet again.
var incurable = []error{
	kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState,
	kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed,
	kerr.TransactionalIDAuthorizationFailed, kerr.InvalidTransactionTimeout, kerr.InvalidTopicException,
	kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord, kerr.InvalidTimestamp,
	kerr.UnsupportedCompressionType, kerr.UnsupportedVersion, kgo.ErrMaxDecompress,
}

// explain names the cluster in err, and marks it permanent if it is.
func (c *cluster) explain(err error) error {
	if err == nil || connector.IsPermanent(err) {
		return err
	}
	err = fmt.Errorf("Kafka at %s: %w", strings.Join(c.brokers, ","), err) //nolint:staticcheck // a name
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if untrusted || isAny(err, incurable...) {
		return connector.Permanent(err)
	}
	return err
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}
