package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/config"
)

const (
	service = "weir.Cluster"
	// The methods, each a stream both ways.
	joinMethod, linkMethod, testifyMethod = "Join", "Link", "Testify"

	tokenHeader, protocolHeader, nameHeader = "authorization", "weir-protocol", "weir-name"
	// maxToken leaves as much again for the other headers.
	maxToken = 8 << 10
	// readyService is what a readiness probe asks the health service for.
	readyService = "ready"

	// window is wide enough that the engine's credits, and not HTTP/2's, hold a sender back.
	window = 16 << 20
	// gRPC itself gives up only on what nobody watches: a stream that has ended, and a handshake.
	patience = time.Hour
)

// A transport makes and takes connections with a job's credentials.
type transport struct{ config.Security }

func newTransport(s config.Security) (transport, error) {
	s.Token = cmp.Or(s.Token, config.Secret(os.Getenv(config.ClusterTokenVariable)))
	if len(s.Token) > maxToken || strings.ContainsFunc(string(s.Token), func(c rune) bool { return c <= ' ' || c > '~' }) {
		return transport{}, fmt.Errorf("the token (%s or %s) must be printable ASCII without spaces, of at most %d characters",
			config.KeyToken, config.ClusterTokenVariable, maxToken)
	}
	t := transport{s}
	if s.Cert == "" {
		return t, nil
	}
	_, err := t.tlsConfig()
	return t, err
}

// allow refuses to go beyond loopback unprotected.
func (t transport) allow(address string) error {
	if t.Token != "" || t.Cert != "" || t.Insecure || access.IsLoopback(address) {
		return nil
	}
	return fmt.Errorf("%s is not loopback, so the job's processes must prove who they are: give them all a token in %s, or certificates (%s), or set %s",
		address, config.ClusterTokenVariable, config.KeyTLSCert, config.KeyInsecure)
}

// tlsConfig reads the files anew, so that certificates can be renewed under a running job.
func (t transport) tlsConfig() (*tls.Config, error) {
	own, err := tls.LoadX509KeyPair(t.Cert, t.Key)
	if err != nil {
		return nil, fmt.Errorf("%s and %s: %w", config.KeyTLSCert, config.KeyTLSKey, err)
	}
	roots := x509.NewCertPool()
	authority, err := os.ReadFile(t.Authority)
	if err == nil && !roots.AppendCertsFromPEM(authority) {
		err = fmt.Errorf("%s holds no certificate in PEM", t.Authority)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", config.KeyTLSAuthority, err)
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{own}, NextProtos: []string{"h2"}, SessionTicketsDisabled: true,
		// Pods are reached by addresses that no certificate can foresee, so both ends check the chain alone.
		InsecureSkipVerify: true, ClientAuth: tls.RequireAnyClientCert,
		VerifyConnection: func(c tls.ConnectionState) error {
			if len(c.PeerCertificates) == 0 {
				return errors.New("the peer has no certificate")
			}
			o := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}}
			for _, cert := range c.PeerCertificates[1:] {
				o.Intermediates.AddCert(cert)
			}
			_, err := c.PeerCertificates[0].Verify(o)
			return err
		},
	}, nil
}

// dial connects a stream, which has the connection to itself until it ends.
func (t transport) dial(s *stream, address, method, name string) error {
	if err := t.allow(address); err != nil {
		return s.fail(status.Error(codes.FailedPrecondition, err.Error()))
	}
	creds := insecure.NewCredentials()
	if t.Cert != "" {
		c, err := t.tlsConfig()
		if err != nil {
			return s.fail(err)
		}
		creds = credentials.NewTLS(c)
	}
	target := url.URL{Scheme: "passthrough", Path: "/" + address} // in which the % of an IPv6 zone must be escaped
	conn, err := grpc.NewClient(target.String(), grpc.WithTransportCredentials(creds), grpc.WithNoProxy(),
		grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(window), grpc.WithDisableRetry(),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.DefaultConfig, MinConnectTimeout: patience}))
	if err != nil {
		return s.fail(err)
	}
	context.AfterFunc(s.ctx, func() { _ = conn.Close() })
	ctx := metadata.AppendToOutgoingContext(s.ctx, tokenHeader, access.Bearer(string(t.Token)), protocolHeader, protocol(), nameHeader, name)
	s.call, err = conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/"+service+"/"+method,
		grpc.CallContentSubtype(chunkCodec{}.Name()), grpc.MaxCallRecvMsgSize(chunkSize))
	if err != nil {
		return s.fail(err)
	}
	return nil
}

// A server is a process's one port.
type server struct {
	grpc    *grpc.Server
	health  *health.Server
	address string
}

// listen serves some methods, and gRPC's health checks to anyone.
func (t transport) listen(address string, methods map[string]func(grpc.ServerStream) error) (*server, error) {
	if err := t.allow(address); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	options := []grpc.ServerOption{
		grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(window),
		grpc.MaxRecvMsgSize(chunkSize), grpc.MaxHeaderListSize(2 * maxToken), grpc.MaxConcurrentStreams(4),
		grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionIdle: time.Minute, Time: patience, Timeout: patience}),
	}
	if t.Cert != "" {
		options = append(options, grpc.Creds(credentials.NewTLS(&tls.Config{
			GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return t.tlsConfig() },
		})))
	}
	s := &server{grpc.NewServer(options...), health.NewServer(), listener.Addr().String()}
	desc := grpc.ServiceDesc{ServiceName: service}
	for name, handle := range methods {
		desc.Streams = append(desc.Streams, grpc.StreamDesc{
			StreamName: name, ClientStreams: true, ServerStreams: true,
			Handler: func(_ any, call grpc.ServerStream) error {
				if err := t.admit(call.Context()); err != nil {
					return err
				}
				return handle(call)
			},
		})
	}
	s.grpc.RegisterService(&desc, nil)
	grpc_health_v1.RegisterHealthServer(s.grpc, s.health)
	s.setReady(false)
	go func() { _ = s.grpc.Serve(listener) }()
	return s, nil
}

func (t transport) admit(ctx context.Context) error {
	switch {
	case t.Token != "" && !access.Presents(header(ctx, tokenHeader), string(t.Token)):
		return status.Errorf(codes.Unauthenticated, "the token (%s or %s) is missing or wrong", config.KeyToken, config.ClusterTokenVariable)
	case header(ctx, protocolHeader) != protocol():
		return status.Error(codes.FailedPrecondition, "the two programs were built with different versions of Weir")
	case header(ctx, "content-type") != "application/grpc+"+chunkCodec{}.Name():
		return status.Error(codes.InvalidArgument, "the content type is not Weir's")
	default:
		return nil
	}
}

func header(ctx context.Context, name string) string {
	return cmp.Or(metadata.ValueFromIncomingContext(ctx, name)...)
}

func (s *server) setReady(ready bool) {
	state := grpc_health_v1.HealthCheckResponse_NOT_SERVING
	if ready {
		state = grpc_health_v1.HealthCheckResponse_SERVING
	}
	s.health.SetServingStatus(readyService, state)
}

// close gives what has been sent some time to arrive.
func (s *server) close(grace time.Duration) {
	stopped := make(chan struct{})
	go func() {
		s.grpc.GracefulStop()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-time.After(grace):
		go s.grpc.Stop() // which waits for the handshakes of frozen peers
	}
}

// withHost replaces the host of an address if there is another.
func withHost(address, host string) string {
	own, port, _ := net.SplitHostPort(address)
	return net.JoinHostPort(cmp.Or(host, own), port)
}

// isWildcard reports whether an address that is listened on names no host.
func isWildcard(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return host == "" || net.ParseIP(host).IsUnspecified()
}
