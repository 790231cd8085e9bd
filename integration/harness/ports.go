package harness

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// The kernel takes the ports of outgoing connections, and of listeners on port 0, from above this range.
const firstPort, portCount = 20_000, 12_000

// FreeAddress returns a loopback address on which nothing listens, and which stays this test's until it ends.
//
// A JVM binds its port many seconds after it was chosen, while other test processes run. So the port is one that the
// kernel does not hand out, and the test holds the UDP port of the same number to keep those processes off it.
func FreeAddress(tb testing.TB) (address string) {
	tb.Helper()
	var config net.ListenConfig
	testkit.Eventually(tb, "a port is free", func() bool {
		address = fmt.Sprint("127.0.0.1:", firstPort+rand.IntN(portCount))
		reservation, err := config.ListenPacket(tb.Context(), "udp", address)
		if err != nil {
			return false
		}
		tb.Cleanup(func() { _ = reservation.Close() })
		listener, err := config.Listen(tb.Context(), "tcp", address)
		return err == nil && listener.Close() == nil
	})
	return address
}

// Port returns the port of an address, or of a URL that ends with it.
func Port(address string) string {
	return address[strings.LastIndexByte(address, ':')+1:]
}
