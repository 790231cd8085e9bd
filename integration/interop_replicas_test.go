//go:build interop

package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/beltran/gohive"
	"github.com/go-zookeeper/zk"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const registered = "tailgate_zookeeper_registered"

func TestInteropReplicas(t *testing.T) {
	z := startZooKeeper(t, freeAddresses(t, 1)[0])
	for _, scenario := range []struct {
		name string
		play func(*testing.T, zooKeeper)
	}{
		{"JDBCFindsAReplica", jdbcFindsAReplica},
		{"GohiveFindsAReplica", gohiveFindsAReplica},
		{"TheNodeComesBack", theNodeComesBack},
		{"ALostReplyLeavesOneNode", aLostReplyLeavesOneNode},
		{"TwoServersWithOneAddress", twoServersWithOneAddress},
		{"OnlyTheLoginChangesNodes", onlyTheLoginChangesNodes},
		{"TheNodeGoesBeforeTheDrain", theNodeGoesBeforeTheDrain},
	} {
		t.Run(scenario.name, func(t *testing.T) { scenario.play(t, z) })
	}
	t.Run("ZooKeeperComesAndGoes", zooKeeperComesAndGoes)
}

func discoveringDrivers() []jdbcDriver {
	return slices.DeleteFunc(slices.Clone(jdbcDrivers), func(d jdbcDriver) bool { return d.name == "HiveJDBC-3.1" || d.name == "HiveJDBC-4.0" })
}

func (d jdbcDriver) classPath(t *testing.T) string {
	jars := installed(t, "INTEROP_JDBC_DRIVERS")
	return filepath.Join(jars, d.jar) + ":" + filepath.Join(jars, "slf4j-api-1.7.36.jar")
}

// discoveringJava makes up for the ZooKeeper 3.4 client in Kyuubi's driver, which on this Java looks up "HOST/<unresolved>".
func discoveringJava(t *testing.T, args ...string) *exec.Cmd {
	name, err := os.Hostname()
	testkit.Must(t, err)
	hosts := writeFile(t, t.TempDir(), "hosts", "127.0.0.1 localhost 127.0.0.1/<unresolved> "+name+"\n")
	return command(t, "java", slices.Concat(quickJVM, []string{"-Djdk.net.hosts.file=" + hosts}, args)...)
}

// No URL says ssl=true, and the second server takes nothing but TLS.
func jdbcFindsAReplica(t *testing.T, z zooKeeper) {
	authority := testkit.NewAuthority(t)
	own := authority.Issue(t, "server")
	serveConfigured(t, z.section()).Await(t, "INFO.*registered in ZooKeeper")
	serveConfigured(t, z.section("namespace: sql/secured", "user: gateway", "password: secret")+
		fmt.Sprintf("tls: {cert_file: %s, key_file: %s}\nauth: {password_file: %s}", own.CertFile, own.KeyFile, passwordFile(t, "bob"))).Await(t, "INFO.*registered in ZooKeeper")
	secured := ";zooKeeperNamespace=sql/secured;user=bob;password=file-bob;sslTrustStore=" + makeBackendStores(t, authority) + "/trust.p12;trustStorePassword=" + backendStorePassword
	const http = ";transportMode=http"
	for _, driver := range discoveringDrivers() {
		t.Run(driver.name, func(t *testing.T) {
			cases := [][2]string{{z.url(";user=ada"), "ada 3"}, {z.url(";user=ada" + http), "ada 3"}, {z.url(secured), "bob 3"}, {z.url(secured + http), "bob 3"}}
			expectLogins(t, discoveringJava(t, "-cp", driver.classPath(t), testdataPath(t, "secured/Logins.java"), driver.class), cases)
		})
	}
}

func gohiveFindsAReplica(t *testing.T, z zooKeeper) {
	s := serveConfigured(t, z.section("namespace: gohive"))
	name := regexp.MustCompile(`^/gohive/serverUri=` + s.address + `;version=[^;=]+;sequence=\d{10}$`)
	testkit.Equal(t, name.MatchString(z.awaitNode(t, "gohive", "")), true)
	configuration := gohive.NewConnectConfiguration()
	configuration.Username, configuration.ZookeeperNamespace = "ada", "gohive"
	connection, err := gohive.ConnectZookeeper(z.address, "NONE", configuration)
	testkit.Must(t, err)
	cursor := connection.Cursor()
	cursor.Exec(t.Context(), "SELECT current_user() AS me")
	testkit.Must(t, cursor.Err)
	testkit.Equal(t, gohiveRows(t, cursor, 1), []map[string]any{{"me": "ada"}})
	testkit.Must(t, connection.Close())
}

func theNodeComesBack(t *testing.T, z zooKeeper) {
	s := serveConfigured(t, z.section("namespace: back", "session_timeout: 2s"))
	node := z.awaitNode(t, "back", "")
	testkit.Must(t, z.client.Delete(node, -1))
	node = z.awaitNode(t, "back", node)

	// ZooKeeper hears nothing from a frozen process, and expires its session.
	session := z.owner(t, node)
	s.Signal(t, syscall.SIGSTOP)
	testkit.Eventually(t, "the session has expired", func() bool { return z.nodes(t, "back") == nil })
	s.Signal(t, syscall.SIGCONT)
	node = z.awaitNode(t, "back", node)
	testkit.Equal(t, z.owner(t, node) != session, true)
	s.awaitMetric(registered, 1)

	_, err := z.client.Multi(&zk.DeleteRequest{Path: node, Version: -1}, &zk.DeleteRequest{Path: "/back", Version: -1})
	testkit.Must(t, err)
	z.awaitNode(t, "back", "")
}

func aLostReplyLeavesOneNode(t *testing.T, z zooKeeper) {
	proxy, dropped := dropFirstNodeReply(t, z.address)
	serveConfigured(t, zooKeeper{address: proxy}.section("namespace: lost")).awaitMetric(registered, 1)
	testkit.Equal(t, dropped.Load(), true)
	testkit.Contains(t, z.awaitNode(t, "lost", ""), "sequence=0000000000")
}

func twoServersWithOneAddress(t *testing.T, z zooKeeper) {
	configuration := z.section("namespace: twins", "advertise: 'gateway.example:10009'", "session_timeout: 1m")
	killed := serveConfigured(t, configuration)
	left := z.awaitNode(t, "twins", "")
	killed.Kill()
	successor := serveConfigured(t, configuration)
	testkit.Contains(t, z.awaitNode(t, "twins", left), "serverUri=gateway.example:10009;")
	successor.awaitMetric(registered, 1)

	// Two that both live must settle, and not delete each other's nodes for ever.
	twin := serveConfigured(t, configuration)
	twin.awaitMetric(registered, 1)
	testkit.Eventually(t, "both have a node", func() bool { return len(z.nodes(t, "twins")) == 2 })
	own := twin.Await(t, `INFO msg="registered in ZooKeeper" node="(.*)"`)[1]
	other := slices.DeleteFunc(z.nodes(t, "twins"), func(node string) bool { return node == own })[0]
	testkit.Must(t, z.client.Delete(own, -1))
	twin.Await(t, `(?s)another server has this address.*INFO msg="registered in ZooKeeper"`)
	testkit.Contains(t, strings.Join(z.nodes(t, "twins"), " "), other)
}

func onlyTheLoginChangesNodes(t *testing.T, z zooKeeper) {
	login := func(namespace, password string) *server {
		return serveConfigured(t, z.section("namespace: "+namespace, "user: gateway", "password: {file: "+writeFile(t, t.TempDir(), "password", password)+"}"))
	}
	login("guarded", "right")
	node := z.awaitNode(t, "guarded", "")
	data, _, err := z.client.Get(node)
	testkit.Must(t, err)
	testkit.Contains(t, string(data), "hive.server2.thrift.bind.host=127.0.0.1;")
	_, changing := z.client.Set(node, nil, -1)
	_, adding := z.client.Create("/guarded/other", nil, 0, zk.WorldACL(zk.PermAll))
	_, opening := z.client.SetACL(node, zk.WorldACL(zk.PermAll), -1)
	testkit.Equal(t, []error{changing, adding, opening, z.client.Delete(node, -1)}, slices.Repeat([]error{zk.ErrNoAuth}, 4))

	stranger := login("guarded", "mistyped")
	stranger.Await(t, "WARN.*check zookeeper.user and zookeeper.password")
	testkit.Equal(t, stranger.metric(registered), 0)
	testkit.Equal(t, strings.Contains(stranger.String(), "mistyped"), false)
	login("guarded", "right").awaitMetric(registered, 1)
	testkit.Equal(t, len(z.nodes(t, "guarded")), 2)

	_, err = z.client.Create("/open", nil, 0, zk.WorldACL(zk.PermAll))
	testkit.Must(t, err)
	login("open", "right").Await(t, "WARN.*anyone may add and delete servers")
}

func theNodeGoesBeforeTheDrain(t *testing.T, z zooKeeper) {
	file := writeFile(t, t.TempDir(), "tailgate.yaml", z.section("namespace: drain"))
	s := serve(t, "--config", file)
	node := z.awaitNode(t, "drain", "")
	testkit.Must(t, os.WriteFile(file, []byte(z.section("namespace: moved")+"shutdown: {grace: 1h}"), 0o600))
	s.Signal(t, syscall.SIGHUP)
	s.Await(t, `some changes need a restart.*zookeeper`)
	testkit.Equal(t, z.nodes(t, "drain"), []string{node})

	s.Signal(t, syscall.SIGTERM)
	s.Await(t, "draining")
	testkit.Equal(t, z.nodes(t, "drain"), nil)
	testkit.Equal(t, s.metric(registered), 0)
	testkit.Contains(t, s.sql("SELECT 6 * 7"), "42")
}

func zooKeeperComesAndGoes(t *testing.T) {
	z := zooKeeper{address: freeAddresses(t, 1)[0]}
	s := serveConfigured(t, z.section("session_timeout: 2s"))
	s.Await(t, "WARN.*not registered in ZooKeeper")
	testkit.Contains(t, s.sql("SELECT 6 * 7"), "42")
	testkit.Equal(t, s.metric(registered), 0)

	z = startZooKeeper(t, z.address)
	s.awaitMetric(registered, 1)
	testkit.Equal(t, strings.Count(s.String(), "not registered"), 1)
	z.client.Close()
	z.Kill()
	s.awaitMetric(registered, 0)

	// This one has none of the first one's data, and turns away clients that have seen it.
	z = startZooKeeper(t, z.address)
	z.awaitNode(t, "hiveserver2", "")
	s.awaitMetric(registered, 1)

	z.client.Close()
	z.Signal(t, syscall.SIGSTOP)
	signalled := time.Now()
	s.Signal(t, syscall.SIGTERM)
	testkit.Equal(t, s.Wait(t), 0)
	t.Logf("the stop took %s beside a frozen ZooKeeper", time.Since(signalled).Round(10*time.Millisecond))
	testkit.Equal(t, time.Since(signalled) < 5*time.Second, true)
}
