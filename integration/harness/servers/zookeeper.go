package servers

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/integration/harness/jvm"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// StartZooKeeper starts a server with no data.
func StartZooKeeper(tb testing.TB, address string) ZooKeeper {
	tb.Helper()
	directory := tb.TempDir()
	configuration := fmt.Sprintf(zooKeeperConfiguration, directory, harness.Port(address))
	file := harness.WriteFile(tb, directory, "zoo.cfg", configuration)
	program := jvm.Program{Name: "zookeeper", Jars: harness.Installed(tb, "INTEROP_ZOOKEEPER_JARS") + "/*"}
	process := testkit.Start(tb, program.Command(tb, "org.apache.zookeeper.server.ZooKeeperServerMain", file))

	// The port opens before the server answers, and the library would wait long for a first reply that never comes.
	testkit.Eventually(tb, "ZooKeeper serves", func() bool { return zooKeeperServes(tb, address) })
	client, _, err := zk.Connect([]string{address}, time.Minute, zk.WithLogger(log.New(io.Discard, "", 0)))
	testkit.Must(tb, err)
	tb.Cleanup(client.Close)
	return ZooKeeper{Process: process, Client: client, Address: address}
}

// The short tick allows short sessions.
const zooKeeperConfiguration = `dataDir=%s
clientPortAddress=127.0.0.1
clientPort=%s
tickTime=200
maxSessionTimeout=60000
maxClientCnxns=0
admin.enableServer=false
forceSync=no
preAllocSize=1024
`

func zooKeeperServes(tb testing.TB, address string) bool {
	conn, err := new(net.Dialer).DialContext(tb.Context(), "tcp", address)
	if err != nil {
		return false
	}
	defer func() { _ = conn.Close() }()
	// If one of these fails, there is no status.
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	_, _ = io.WriteString(conn, "srvr")
	status, _ := io.ReadAll(conn)
	return bytes.Contains(status, []byte("Mode: standalone"))
}

// ZooKeeper is a server, and a client of it that has no login.
type ZooKeeper struct {
	*testkit.Process
	Client  *zk.Conn
	Address string
}

// Nodes returns the paths in a namespace.
func (z ZooKeeper) Nodes(tb testing.TB, namespace string) (paths []string) {
	tb.Helper()
	names, _, err := z.Client.Children("/" + namespace)
	if !errors.Is(err, zk.ErrNoNode) {
		testkit.Must(tb, err)
	}
	for _, name := range names {
		paths = append(paths, "/"+namespace+"/"+name)
	}
	return paths
}

// AwaitNode waits for a node other than old, which must then be the only one, and returns its path.
func (z ZooKeeper) AwaitNode(tb testing.TB, namespace, old string) string {
	tb.Helper()
	var nodes []string
	testkit.Eventually(tb, "there is a new node", func() bool {
		nodes = z.Nodes(tb, namespace)
		return slices.ContainsFunc(nodes, func(node string) bool { return node != old })
	})
	testkit.Equal(tb, nodes, nodes[:1])
	return nodes[0]
}

// Owner returns the id of the session that a node belongs to.
func (z ZooKeeper) Owner(tb testing.TB, node string) int64 {
	tb.Helper()
	_, stat, err := z.Client.Get(node)
	testkit.Must(tb, err)
	return stat.EphemeralOwner
}

// Section returns the `zookeeper` section of a Tailgate configuration, with further keys.
func (z ZooKeeper) Section(keys ...string) string {
	return fmt.Sprintf("zookeeper: {servers: [%q], %s}\n", z.Address, strings.Join(keys, ", "))
}

// JDBCURL returns a URL that makes a driver look for a server here, with further options.
func (z ZooKeeper) JDBCURL(options string) string {
	return "jdbc:hive2://" + z.Address + "/default;serviceDiscoveryMode=zooKeeper" + options
}
