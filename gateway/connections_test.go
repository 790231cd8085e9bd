package gateway_test

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// send opens a socket, sends so much, and stays connected.
func (s *server) send(address net.Addr, text string) net.Conn {
	s.t.Helper()
	socket, err := new(net.Dialer).DialContext(s.t.Context(), "tcp", address.String())
	testkit.Must(s.t, err)
	s.t.Cleanup(func() { _ = socket.Close() })
	_, err = io.WriteString(socket, text)
	testkit.Must(s.t, err)
	return socket
}

// lastWords returns what the server says until it hangs up, which it must do sooner than any of its fixed timeouts.
func lastWords(t *testing.T, socket net.Conn) string {
	t.Helper()
	testkit.Must(t, socket.SetReadDeadline(time.Now().Add(8*time.Second)))
	answer, err := io.ReadAll(socket)
	testkit.Equal(t, errors.Is(err, os.ErrDeadlineExceeded), false)
	return string(answer)
}

func (s *server) awaitSample(sample string) {
	s.t.Helper()
	testkit.Eventually(s.t, "the metrics have "+sample, func() bool {
		_, metrics := s.get("/metrics")
		return strings.Contains(metrics, "\n"+sample+"\n")
	})
}

func TestALoginBeyondTheLimitIsToldWhyOnEveryTransport(t *testing.T) {
	authority := testkit.NewAuthority(t)
	s := startServer(t, func(c *config.Config) {
		c.Limits.Connections = new(1)
		identity := authority.Issue(t, "localhost")
		c.TLS = config.ServerTLS{CertFile: identity.CertFile, KeyFile: identity.KeyFile, AllowPlaintext: true}
	})
	holder := s.connect(nil)
	const full = "limits.connections is 1"
	secured := &tls.Config{InsecureSkipVerify: true} //nolint:gosec // The certificate is not what is tested.
	for _, endpoint := range []thrift.Endpoint{{User: "bo"}, {NoSASL: true}, {User: "bo", TLS: secured}} {
		testkit.Contains(t, s.enter(endpoint, nil), full)
	}
	const post = "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 0\r\n\r\n"
	testkit.Contains(t, lastWords(t, s.send(s.Addr(), post)), "503", full)
	holder.expectPage(next(holder.execute("rows:1", false)), 0, "1")

	testkit.Must(t, s.reloadWith(func(c *config.Config) {
		c.Limits.Connections = nil
		c.Limits.ConnectionsPerAddress = new(2)
	}))
	s.connect(nil)
	testkit.Contains(t, s.enter(thrift.Endpoint{User: "bo"}, nil), "from 127.0.0.1", "connections_per_address is 2")
}

func TestTheLimitOnConnectionsFollowsThatOnSessions(t *testing.T) {
	s := startServer(t)
	s.awaitSample(`tailgate_connection_limit{port="hs2"} 16384`)
	for want, sessions := range map[string]*int{"4096": new(1), "200000": new(50_000), "0": nil} {
		testkit.Must(t, s.reloadWith(func(c *config.Config) { c.Limits.Sessions = sessions }))
		s.awaitSample(`tailgate_connection_limit{port="hs2"} ` + want)
	}
}

func TestAStrangerThatStallsIsDroppedAndAUserIsNot(t *testing.T) {
	s := startServer(t, func(c *config.Config) {
		identity := testkit.NewAuthority(t).Issue(t, "localhost")
		c.TLS = config.ServerTLS{CertFile: identity.CertFile, KeyFile: identity.KeyFile, AllowPlaintext: true}
		c.Limits.LoginTimeout = time.Second
	})
	user := s.connect(nil)
	var strangers []net.Conn
	for _, start := range []string{"", "\x01\x00\x00", "\x80\x01", "POST / HTTP/1.1\r\n", "\x16\x03\x01"} {
		strangers = append(strangers, s.send(s.Addr(), start))
	}
	for _, stranger := range strangers {
		lastWords(t, stranger)
	}
	testkit.Eventually(t, "the log says why", func() bool {
		return strings.Contains(s.log.String(), "limits.login_timeout, which is 1s")
	})
	user.expectPage(next(user.execute("rows:1", false)), 0, "1")
}

func TestIdleStrangersMakeWayForAUser(t *testing.T) {
	s := startServer(t, func(c *config.Config) {
		c.Limits.PendingLogins = new(4)
		c.Limits.LoginTimeout = 0
	})
	for range 6 {
		s.send(s.Addr(), "")
	}
	s.awaitSample(`tailgate_pending_logins{port="hs2"} 4`)
	status, _ := s.get("/readyz")
	testkit.Equal(t, status, http.StatusOK)
	user := s.connect(nil)
	user.expectPage(next(user.execute("rows:1", false)), 0, "1")
	s.awaitSample(`tailgate_refused_connections_total{limit="pending_logins",port="hs2"} 3`)
	s.awaitSample(`tailgate_logged_in_connections{port="hs2"} 1`)
}

const (
	saslLogin   = "\x01\x00\x00\x00\x05PLAIN\x02\x00\x00\x00\x06\x00ada\x00x"
	openSession = "\x80\x01\x00\x01\x00\x00\x00\x0bOpenSession\x00\x00\x00\x01\x0c\x00\x01"
	// closeSession ends where the size of its handle is due, which is binary and not a string.
	closeSession = "\x80\x01\x00\x01\x00\x00\x00\x0cCloseSession\x00\x00\x00\x01" +
		"\x0c\x00\x01\x0c\x00\x01\x0c\x00\x01\x0b\x00\x01"
	unknownCall = "\x80\x01\x00\x01\x00\x00\x00\x01m\x00\x00\x00\x01"
)

// No request here is sent beyond the size that it declares, so a server that read on would never answer.
func TestARequestThatDeclaresTooMuchIsRefusedUnread(t *testing.T) {
	s := startServer(t)
	const tooMuch = "\x02\x00\x00\x01"
	for sent, want := range map[string]string{
		saslLogin + tooMuch:                                   "a frame of 33554433 bytes",
		saslLogin + tooMuch + openSession:                     "OpenSession",
		openSession + "\x0b\x00\x02" + tooMuch:                "value of 33554433 bytes",
		closeSession + tooMuch:                                "value of 33554433 bytes",
		unknownCall + "\x0b\x00\x02" + tooMuch:                "value of 33554433 bytes",
		openSession + "\x0e\x00\x63\x0b" + tooMuch:            "33554433 entries",
		"POST / HTTP/1.1\r\nHost: a\r\n" + declares(32<<20+1): "413",
	} {
		testkit.Contains(t, lastWords(t, s.send(s.Addr(), sent)), want, "larger than the limit")
	}
	toAdmin := "POST /api/v1/sessions HTTP/1.1\r\nHost: localhost\r\n" + declares(16<<20+1)
	testkit.Contains(t, lastWords(t, s.send(s.AdminAddr(), toAdmin)), "413", "limit of 16 MiB")
	s.awaitSample("tailgate_oversized_requests_total 8")
}

func declares(bytes int) string { return "Content-Length: " + strconv.Itoa(bytes) + "\r\n\r\n" }

func TestAStrangerMaySendLessThanAUser(t *testing.T) {
	s := startGuarded(t)
	const threeMebibytes = "\x00\x30\x00\x00"
	for _, sent := range []string{openSession + "\x0b\x00\x02" + threeMebibytes, closeSession + threeMebibytes} {
		testkit.Contains(t, lastWords(t, s.send(s.Addr(), sent)), "limit 2MiB before a login", "3145728 bytes")
	}
	withBadCookie := "POST / HTTP/1.1\r\nHost: a\r\nCookie: hive.server2.auth=x\r\n" + declares(3<<20)
	testkit.Contains(t, lastWords(t, s.send(s.Addr(), withBadCookie)), "401")

	testkit.Must(t, s.reloadWith(func(c *config.Config) { c.Limits.RequestBeforeLogin = 4 << 10 }))
	user := known("ada")
	user.NoSASL = true
	large := map[string]string{"a": strings.Repeat("x", 5<<10)}
	testkit.Contains(t, s.enter(user, large), "limit 4KiB before a login")
	c := s.dial(user)
	reply, err := c.OpenSession(t.Context(), &tcli.TOpenSessionReq{Username: &user.User, Password: &user.Password})
	c.succeeded(reply, err)
	c.open(tcli.TProtocolVersion_HIVE_CLI_SERVICE_PROTOCOL_V10, large)
}
