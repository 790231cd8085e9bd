package servers

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/trino"
	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/integration/harness/jvm"
	"github.com/tailgate-sql/tailgate/internal/testing/enginekit"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// StartTrino starts a coordinator with the catalogs tpch, memory and blackhole, and waits until it runs queries. Its
// node's id is its port. Each further property is key=value.
func StartTrino(tb testing.TB, address string, properties ...string) Backend {
	tb.Helper()
	home := harness.Installed(tb, "INTEROP_TRINO_HOME")
	command := jvm.Program{Name: "trino", Jars: home + "/lib/*"}.Command(tb,
		"-Xmx2g", "-Duser.timezone=UTC", "-Djdk.attach.allowAttachSelf=true", "-Dconfig=config.properties",
		"io.trino.server.TrinoServer")
	catalogs := filepath.Join(command.Dir, "etc", "catalog")
	testkit.Must(tb, os.MkdirAll(catalogs, 0o700))
	for _, connector := range []string{"tpch", "memory", "blackhole"} {
		harness.WriteFile(tb, catalogs, connector+".properties", "connector.name="+connector)
	}
	configuration := fmt.Sprintf(trinoProperties, harness.Port(address), address, home) + strings.Join(properties, "\n")
	harness.WriteFile(tb, command.Dir, "config.properties", configuration)

	coordinator := Backend{Process: testkit.Start(tb, command), Name: "http://" + address}
	coordinator.Await(tb, "SERVER STARTED")
	// For some seconds more it has no node to run on.
	pool := enginekit.Use(tb, trino.Factory, "backends: ["+coordinator.Name+"]")
	user := enginekit.Open(tb, pool, engine.SessionInfo{})
	testkit.Eventually(tb, "Trino runs a query", func() bool {
		_, err := user.Try("SELECT name FROM tpch.tiny.region")
		return err == nil
	})
	return coordinator
}

const trinoProperties = `node.environment=test
node.id=%[1]s
node.bind-ip=127.0.0.1
node.internal-address=127.0.0.1
coordinator=true
node-scheduler.include-coordinator=true
http-server.http.port=%[1]s
discovery.uri=http://%[2]s
plugin.dir=%[3]s/plugin
query.client.timeout=15s
`
