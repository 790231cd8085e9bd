//go:build interop

package integration

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// zooKeeper is a real server, and a client of it that has no login.
type zooKeeper struct {
	*testkit.Process
	client  *zk.Conn
	address string
}

// startZooKeeper starts with no data. Its short tick allows short sessions.
func startZooKeeper(t *testing.T, address string) zooKeeper {
	t.Helper()
	directory := t.TempDir()
	file := writeFile(t, directory, "zoo.cfg", fmt.Sprintf("dataDir=%s\nclientPortAddress=127.0.0.1\nclientPort=%s\ntickTime=200\nmaxSessionTimeout=60000\n"+
		"maxClientCnxns=0\nadmin.enableServer=false\nforceSync=no\npreAllocSize=1024\n", directory, portOf(address)))
	process := testkit.Start(t, command(t, "java", slices.Concat(quickJVM,
		[]string{"-cp", installed(t, "INTEROP_ZOOKEEPER_JARS") + "/*", "org.apache.zookeeper.server.ZooKeeperServerMain", file})...))
	z := zooKeeper{Process: process, address: address}
	// The port opens before the server answers, and the library would wait long for a first reply that never comes.
	testkit.Eventually(t, "ZooKeeper serves", func() bool {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		if err != nil {
			return false
		}
		defer func() { _ = conn.Close() }()
		_ = conn.SetDeadline(time.Now().Add(time.Second))
		_, _ = io.WriteString(conn, "srvr")
		status, _ := io.ReadAll(conn)
		return bytes.Contains(status, []byte("Mode: standalone"))
	})
	var err error
	z.client, _, err = zk.Connect([]string{address}, time.Minute, zk.WithLogger(log.New(io.Discard, "", 0)))
	testkit.Must(t, err)
	t.Cleanup(z.client.Close)
	return z
}

// nodes returns the paths in a namespace.
func (z zooKeeper) nodes(t *testing.T, namespace string) (paths []string) {
	t.Helper()
	names, _, err := z.client.Children("/" + namespace)
	if !errors.Is(err, zk.ErrNoNode) {
		testkit.Must(t, err)
	}
	for _, name := range names {
		paths = append(paths, "/"+namespace+"/"+name)
	}
	return paths
}

// awaitNode waits for a node other than old, which must then be the only one.
func (z zooKeeper) awaitNode(t *testing.T, namespace, old string) string {
	t.Helper()
	var nodes []string
	testkit.Eventually(t, "there is a new node", func() bool {
		nodes = z.nodes(t, namespace)
		return slices.ContainsFunc(nodes, func(node string) bool { return node != old })
	})
	testkit.Equal(t, nodes, nodes[:1])
	return nodes[0]
}

func (z zooKeeper) owner(t *testing.T, node string) int64 {
	t.Helper()
	_, stat, err := z.client.Get(node)
	testkit.Must(t, err)
	return stat.EphemeralOwner
}

func (z zooKeeper) section(keys ...string) string {
	return fmt.Sprintf("zookeeper: {servers: [%q], %s}\n", z.address, strings.Join(keys, ", "))
}

func (z zooKeeper) url(options string) string {
	return "jdbc:hive2://" + z.address + "/default;serviceDiscoveryMode=zooKeeper" + options
}

// dropFirstNodeReply is a proxy that cuts the connection in place of the first reply which names a server's node.
func dropFirstNodeReply(t *testing.T, address string) (proxy string, dropped *atomic.Bool) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	dropped = new(atomic.Bool)
	var copies sync.WaitGroup
	copies.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := new(net.Dialer).DialContext(context.Background(), "tcp", address)
			if err != nil {
				_ = client.Close()
				continue
			}
			copies.Go(func() {
				_, _ = io.Copy(server, client)
				_ = server.Close()
			})
			copies.Go(func() {
				_, _ = io.Copy(client, watchedReader{server, func(reply []byte) {
					if bytes.Contains(reply, []byte("sequence=")) && !dropped.Swap(true) {
						_ = client.Close()
					}
				}})
				_ = client.Close()
			})
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		copies.Wait()
	})
	return listener.Addr().String(), dropped
}
