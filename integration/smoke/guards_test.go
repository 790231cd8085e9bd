package smoke

import (
	"os"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

func TestAReadOnlyUserOfTheEmbeddedEngine(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	for name, content := range map[string]string{"/rows.csv": "a,b\n1,2\n", "/token": "a-backend-token"} {
		testkit.Must(t, os.WriteFile(root+name, []byte(content), 0o600))
	}
	s := harness.ServeYAML(t, strings.ReplaceAll(`
default_engine: local
engines:
  local: {type: duckdb, allowed_directories: [ROOT]}
  tenants: {type: duckdb, allowed_directories: [ROOT], share_level: group}
  remote: {type: hive, backends: ["127.0.0.1:1"], username: tailgate, password: {file: ROOT/token}}
access:
  groups: {all: [bob, etl]}
  rules:
    - {users: [bob], engines: [local, tenants], read_only: true}
    - {users: [etl], engines: [local, tenants]}
`, "ROOT", root))
	for _, name := range []string{"local", "tenants"} {
		ask := func(user string, statements ...string) string {
			settings := map[string]string{"tailgate.engine": name}
			return strings.TrimSpace(s.Answer(thrift.Endpoint{User: user}, settings, statements...))
		}
		ask("etl", "CREATE TABLE log AS SELECT 'delete' AS op", "CREATE SEQUENCE s", "CREATE VIEW v AS SELECT nextval('s')")
		withRejects := "FROM read_csv('" + root + "/rows.csv', store_rejects=true)"
		for _, write := range []string{"FROM v", withRejects, "DROP VIEW v"} {
			testkit.Contains(t, ask("bob", write), "bob may only read")
		}
		testkit.Equal(t, ask("bob", `SELECT /*+ BROADCAST(log) */ op FROM log WHERE op = 'delete' AND op <> '\\'`), "delete")
		testkit.Equal(t, ask("etl", "FROM v"), "1")
		testkit.Contains(t, ask("etl", "FROM read_text('"+root+"/token')"), "the server's own files")
	}
}
