package kafkatest

import (
	"net"
	"sync"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// DeadHosts returns an address on loopback for each way in which a broker can be dead: one refuses connections, one
// accepts them and never answers, and one hangs up.
func DeadHosts(tb testing.TB) []string {
	tb.Helper()
	listen := func() net.Listener {
		listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
		testkit.Must(tb, err)
		return listener
	}
	silent, hangingUp := listen(), listen()
	var accepting sync.WaitGroup
	accepting.Go(func() {
		for {
			conn, err := hangingUp.Accept()
			if err != nil {
				return
			}
			_ = conn.Close()
		}
	})
	// The near end of a connection refuses others, and keeps its port from being given to another test's server.
	refusing, err := new(net.Dialer).DialContext(tb.Context(), "tcp", silent.Addr().String())
	testkit.Must(tb, err)
	tb.Cleanup(func() {
		_ = refusing.Close()
		_ = silent.Close()
		_ = hangingUp.Close()
		accepting.Wait()
	})
	return []string{refusing.LocalAddr().String(), silent.Addr().String(), hangingUp.Addr().String()}
}
