package hs2

import (
	"context"
	"net"
)

// httpSocket is a client's socket that has turned out to speak HTTP.
type httpSocket struct {
	net.Conn
	from origin
	// done is closed when the HTTP server has finished with the socket, and its last handler has returned.
	done chan struct{}
}

// handoffListener is a net.Listener of sockets that have been accepted elsewhere.
// It lets an http.Server share a port with the binary protocols.
type handoffListener struct {
	address net.Addr
	sockets chan *httpSocket
	closed  <-chan struct{}
	cancel  context.CancelFunc
}

// newHandoffListener returns a listener that closes when ctx ends.
func newHandoffListener(ctx context.Context, address net.Addr) *handoffListener {
	ctx, cancel := context.WithCancel(ctx)
	return &handoffListener{address: address, sockets: make(chan *httpSocket), closed: ctx.Done(), cancel: cancel}
}

// handOver gives a socket to the HTTP server, and returns when that has finished with it.
// Closing the socket ends the wait.
func (l *handoffListener) handOver(conn net.Conn, from origin) {
	socket := &httpSocket{Conn: conn, from: from, done: make(chan struct{})}
	select {
	case l.sockets <- socket:
		<-socket.done
	case <-l.closed:
	}
}

func (l *handoffListener) Accept() (net.Conn, error) {
	select {
	case socket := <-l.sockets:
		return socket, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *handoffListener) Addr() net.Addr { return l.address }

func (l *handoffListener) Close() error {
	l.cancel()
	return nil
}
