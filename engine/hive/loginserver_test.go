package hive

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/internal/wire"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// loginServer only opens and closes sessions, under mutual TLS.
// It refuses any login that has the word "wrong", and repeats that login.
type loginServer struct {
	address   string
	authority *testkit.Identity
	// received is all that it has been sent.
	received testkit.Output
	opened   atomic.Pointer[tcli.TOpenSessionReq]
	sessions atomic.Int64
}

func startLoginServer(t *testing.T) *loginServer {
	s := &loginServer{authority: testkit.NewAuthority(t)}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", s.authority.BackendTLS(t))
	testkit.Must(t, err)
	s.address = listener.Addr().String()
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serving.Go(func() { s.serve(conn.(*tls.Conn)) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		serving.Wait()
	})
	return s
}

func (s *loginServer) serve(conn *tls.Conn) {
	defer func() { _ = conn.Close() }()
	// Closing with unread bytes would reset the connection, and could overtake the alert.
	defer func() { _, _ = io.Copy(io.Discard, conn.NetConn()) }()
	ctx := context.Background()
	calls, err := wire.Accept(checkedConn{conn, &s.received}, func(string, string) error { return nil })
	for err == nil {
		var method string
		if method, err = calls.NextCall(ctx); err != nil {
			return
		}
		if method == "OpenSession" {
			request := &tcli.TOpenSessionReq{}
			if err = calls.ReadRequest(ctx, request); err == nil {
				err = calls.Reply(ctx, s.open(request))
			}
		} else if err = calls.ReadRequest(ctx, &tcli.TCloseSessionReq{}); err == nil {
			s.sessions.Add(-1)
			err = calls.Reply(ctx, &tcli.TCloseSessionResp{Status: &tcli.TStatus{}})
		}
	}
}

func (s *loginServer) open(request *tcli.TOpenSessionReq) *tcli.TOpenSessionResp {
	s.opened.Store(request)
	reply := &tcli.TOpenSessionResp{
		Status:                &tcli.TStatus{StatusCode: tcli.TStatusCode_ERROR_STATUS},
		ServerProtocolVersion: request.ClientProtocol,
	}
	switch {
	case strings.Contains(request.GetPassword(), "wrong"):
		reply.Status.SqlState = new("28000")
		reply.Status.ErrorMessage = new("no entry with " + request.GetPassword())
	case request.Configuration[proxyUser] == "root":
		reply.Status.SqlState = new("08S01")
		reply.Status.ErrorMessage = new("Failed to validate proxy privilege of gate for root")
	default:
		s.sessions.Add(1)
		reply.Status, reply.SessionHandle = &tcli.TStatus{}, &tcli.TSessionHandle{SessionId: &tcli.THandleIdentifier{}}
	}
	return reply
}

// checkedConn refuses a SASL login before package thrift, which checks none, sees it.
type checkedConn struct {
	net.Conn
	received io.Writer
}

func (c checkedConn) Read(p []byte) (int, error) {
	const saslStart, saslBad = 1, 3
	n, err := c.Conn.Read(p)
	_, _ = c.received.Write(p[:n])
	if sent := string(p[:n]); n > 0 && sent[0] == saslStart && strings.Contains(sent, "wrong") {
		reason := fmt.Sprint("no entry with ", sent[strings.LastIndexByte(sent, 0)+1:])
		_, _ = c.Write(append(binary.BigEndian.AppendUint32([]byte{saslBad}, uint32(len(reason))), reason...))
		return 0, io.EOF
	}
	return n, err
}
