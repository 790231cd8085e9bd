package harness

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// Proxy forwards TCP connections, and lets a test watch or spoil them. Each function may be nil.
type Proxy struct {
	// OnRequest may read or change the bytes that a client has sent.
	OnRequest func(sent []byte)
	// CutsAt says whether to drop the connection in place of passing these bytes of a reply on.
	CutsAt func(reply []byte) bool
}

// Start forwards to a server of the test's own until the test ends, and returns the address for its clients.
func (p Proxy) Start(tb testing.TB, server string) string {
	tb.Helper()
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	testkit.Must(tb, err)
	var goroutines sync.WaitGroup
	goroutines.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			goroutines.Go(func() { p.forward(client, server) })
		}
	})
	tb.Cleanup(func() {
		_ = listener.Close()
		goroutines.Wait()
	})
	return listener.Addr().String()
}

// forward copies both ways until either side closes.
func (p Proxy) forward(client net.Conn, address string) {
	server, err := new(net.Dialer).DialContext(context.Background(), "tcp", address)
	if err != nil {
		_ = client.Close()
		return
	}
	var requests sync.WaitGroup
	requests.Go(func() {
		copyWhile(server, client, func(sent []byte) bool {
			if p.OnRequest != nil {
				p.OnRequest(sent)
			}
			return true
		})
	})
	copyWhile(client, server, func(reply []byte) bool { return p.CutsAt == nil || !p.CutsAt(reply) })
	requests.Wait()
}

// copyWhile passes on each piece that it reads, until one is not wanted or a side fails. Then it closes the receiver.
func copyWhile(to io.WriteCloser, from io.Reader, wanted func(piece []byte) bool) {
	defer func() { _ = to.Close() }()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil || !wanted(buffer[:n]) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
