package postgres_test

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
)

// A proxy stands between a sink and the test's server, and can hold one message back.
type proxy struct {
	url  string
	trap atomic.Pointer[trap]
	sent counter // by the server
}

// A counter counts the bytes that are written to it.
type counter struct{ atomic.Int64 }

func (c *counter) Write(data []byte) (int, error) {
	c.Add(int64(len(data)))
	return len(data), nil
}

// A trap holds the first message to the server that contains some text.
type trap struct {
	text     string
	sprung   chan struct{}
	released chan struct{}
	client   net.Conn // once sprung
}

func (p *proxy) hold(text string) *trap {
	t := &trap{text: text, sprung: make(chan struct{}), released: make(chan struct{})}
	p.trap.Store(t)
	return t
}

const commitMessage = "commit\x00"

func newProxy(t *testing.T, d *db) *proxy {
	address, err := url.Parse(d.url)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	server := address.Host
	address.Host = listener.Addr().String()
	p := &proxy{url: address.String()}
	var relays sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		relays.Wait()
	})
	relays.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			upstream, err := net.Dial("tcp", server)
			if err != nil {
				t.Error(err)
				client.Close()
				return
			}
			relays.Go(func() {
				_, _ = io.Copy(client, io.TeeReader(upstream, &p.sent))
				client.Close()
			})
			relays.Go(func() {
				p.forward(t, upstream, client)
				upstream.Close()
			})
		}
	})
	return p
}

func (p *proxy) forward(t *testing.T, server, client net.Conn) {
	for buffer := make([]byte, 64<<10); ; {
		n, err := client.Read(buffer)
		if err != nil {
			return
		}
		if trap := p.trap.Load(); trap != nil && bytes.Contains(buffer[:n], []byte(trap.text)) && p.trap.CompareAndSwap(trap, nil) {
			trap.client = client
			close(trap.sprung)
			select {
			case <-trap.released:
			case <-t.Context().Done():
				return
			}
		}
		if _, err := server.Write(buffer[:n]); err != nil {
			return
		}
	}
}
