package connlimit

import (
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// socket is a connection from a host, whose client sends without end.
type socket struct {
	net.Conn
	host string
}

func (s socket) RemoteAddr() net.Addr     { return &net.TCPAddr{IP: net.ParseIP(s.host)} }
func (socket) Read(p []byte) (int, error) { return len(p), nil }
func (socket) Close() error               { return nil }

type port struct {
	net.Listener
	t        *testing.T
	limited  *Listener
	limits   Limits
	nextHost string
}

func (p *port) Accept() (net.Conn, error) { return socket{host: p.nextHost}, nil }
func (p *port) Close() error              { return nil }

func withPort(t *testing.T, limits Limits, test func(*port)) {
	synctest.Test(t, func(t *testing.T) {
		p := &port{t: t, limits: limits}
		p.limited = Listen(p, func() Limits { return p.limits })
		test(p)
	})
}

func (p *port) connect(host string) *Conn {
	p.nextHost = host
	conn, err := p.limited.Accept()
	testkit.Must(p.t, err)
	return conn.(*Conn)
}

const home, elsewhere = "192.0.2.1", "192.0.2.2"

func TestLoginsAreCountedInAllAndForEachAddress(t *testing.T) {
	withPort(t, Limits{Connections: 3, PerAddress: 2, Pending: 10}, func(p *port) {
		first := p.connect(home)
		testkit.Must(p.t, first.LogIn())
		testkit.Must(p.t, first.LogIn())
		testkit.Must(p.t, p.connect(home).LogIn())
		third := p.connect(home)
		testkit.Fails(p.t, third.LogIn(), "from 192.0.2.1", "connections_per_address is 2")
		testkit.Must(p.t, p.connect(elsewhere).LogIn())
		testkit.Fails(p.t, p.connect(elsewhere).LogIn(), "limits.connections is 3")
		testkit.Must(p.t, first.Close())
		testkit.Must(p.t, first.Close())
		testkit.Must(p.t, third.LogIn())
		third.LogOut()
		testkit.Equal(p.t, p.limited.Stats(), Stats{
			Limits: p.limits, LoggedIn: 2, Pending: 2, Refused: map[Reason]int64{TooMany: 1, TooManyForAddress: 1},
		})
	})
}

func TestAFloodDisplacesOnlyItself(t *testing.T) {
	withPort(t, Limits{Pending: 4}, func(p *port) {
		slowUser := p.connect(home)
		oldest := p.connect(elsewhere)
		started := time.Now()
		for range 29 {
			p.connect(elsewhere)
		}
		testkit.Equal(p.t, time.Since(started), 9*grace)
		testkit.Fails(p.t, oldest.ClosedFor(), "pending_logins is 4")
		testkit.Must(p.t, slowUser.LogIn())
	})
}

func TestABurstWaitsAndLosesNobody(t *testing.T) {
	withPort(t, Limits{Pending: 2}, func(p *port) {
		logins := make(chan error, 20)
		for range cap(logins) {
			c := p.connect(home)
			time.AfterFunc(grace/2, func() { logins <- c.LogIn() })
		}
		for range cap(logins) {
			testkit.Must(p.t, <-logins)
		}
	})
}

func TestOnlyTheClientsTimeCounts(t *testing.T) {
	withPort(t, Limits{Pending: 3, LoginTimeout: 10 * time.Second}, func(p *port) {
		idle, checked, user := p.connect(home), p.connect(home), p.connect(home)
		done := checked.Checking()
		testkit.Must(p.t, user.LogIn())
		time.Sleep(time.Minute)
		testkit.Fails(p.t, idle.ClosedFor(), "login_timeout, which is 10s")
		testkit.Fails(p.t, idle.LogIn(), "closed")
		for range 5 {
			p.connect(home)
		}
		testkit.Must(p.t, checked.ClosedFor())
		done()
		time.Sleep(time.Minute)
		testkit.Fails(p.t, checked.ClosedFor(), "login_timeout")
		testkit.Must(p.t, user.ClosedFor())
	})
}

func TestBytesBeforeALoginTakePlaces(t *testing.T) {
	withPort(t, Limits{Pending: 8}, func(p *port) {
		send := func(c *Conn, places int64) {
			_, err := io.CopyN(io.Discard, c, places*bytesPerPlace)
			testkit.Must(p.t, err)
		}
		small, large := p.connect(home), p.connect(home)
		send(large, 6)
		testkit.Must(p.t, large.ClosedFor())
		send(large, 1)
		testkit.Fails(p.t, large.ClosedFor(), "pending_logins")
		send(small, 20)
		testkit.Must(p.t, small.LogIn())
		testkit.Equal(p.t, p.limited.pendingPlaces.all, 0)
	})
}

func TestCloseEndsAWaitForAPlace(t *testing.T) {
	withPort(t, Limits{Pending: 1}, func(p *port) {
		p.connect(home).Checking()
		time.AfterFunc(time.Minute, func() { _ = p.limited.Close() })
		_, err := p.limited.Accept()
		testkit.Fails(p.t, err, "closed")
	})
}
