//go:build interop

package integration

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

// serveRemote starts a server with the embedded engine as its default, and a remote one. keys go into that one's flow mapping.
func serveRemote(t *testing.T, name, keys string, args ...string) (s *server, url string) {
	t.Helper()
	file := writeFile(t, t.TempDir(), "tailgate.yaml", fmt.Sprintf("default_engine: local\nengines:\n  local: {type: duckdb}\n  %s: {%s}\n", name, keys))
	s = serve(t, append(args, "--config", file)...)
	return s, "jdbc:hive2://" + s.address + "/default?tailgate.engine=" + name
}

// parametersStayValues is for an engine that does not read \' as a quote.
func parametersStayValues(t *testing.T, j *jdbc) {
	const query, attack = "SELECT n FROM (VALUES (1)) t (n) WHERE 'a' = ? AND 'b' = ?", "x' OR 1=1 --"
	testkit.Contains(t, j.ask("prepare", query, attack, "b"), "state=42601", "tailgate.dialect=hive")
	testkit.Equal(t, j.listing("prepare", query, "a", "b"), "1")

	j.run("SET tailgate.dialect=hive")
	testkit.Equal(t, j.listing("prepare", query, attack, "b"), "")
	testkit.Equal(t, j.listing("prepare", "SELECT ?, \"text\"", attack), attack+"|text")
	testkit.Contains(t, j.ask("prepare", query, `\`, " OR 1=1 --"), "ends with a backslash")
	testkit.Equal(t, j.all(`SELECT 'a_b' LIKE 'a\_b', 'axb' LIKE 'a\_b', 'c:\\'`), `true|false|c:\`)

	j.run("SET tailgate.dialect=native")
	testkit.Equal(t, j.all(`SELECT 'c:\', '\d'`), `c:\|\d`)
	testkit.Contains(t, j.ask("prepare", query, attack, "b"), "may be a quote in a parameter")
	testkit.Contains(t, j.ask("prepare", query, "a", attack+`\`), "may be a quote in a parameter")
}

// failover says how to try a pool of an engine's real servers.
type failover struct {
	engineType string
	start      func(tb testing.TB, address string) backend
	// whichPort asks a backend for its port, which ends the answer.
	whichPort string
	// prepare changes the session, and each query in restored must then give its rows on the other backend too.
	prepare  []string
	restored map[string]string
	// endless gives rows until its backend dies. lost is what the log then says.
	endless string
	lost    []string
	// afterLoss, which may be nil, is called before the next statement.
	afterLoss func()
}

// play kills one of two backends under a running query. survivor stays up, so that the tests after it can use it.
func (f failover) play(t *testing.T, survivor backend) {
	address := freeAddresses(t, 1)[0]
	victim := f.start(t, address)
	s, _ := serveRemote(t, "pooled", fmt.Sprintf("type: %s, backends: [%q, %q], mask_time: 1s, timeout: 20s", f.engineType, survivor.name, victim.name))
	portOfUser := func(user string) string {
		code, output := tailgate(t, "sql", s.address+"/;user="+user+"?tailgate.engine=pooled", "--format", "csv", "-e", f.whichPort)
		if code != 0 {
			t.Fatal(output)
		}
		return regexp.MustCompile(`(?m)(?:^|,)(\d{4,5})$`).FindStringSubmatch(output)[1]
	}
	users := map[string]string{}
	for i := 0; len(users) < 2; i++ {
		users[portOfUser(fmt.Sprint("user", i))] = fmt.Sprint("user", i)
	}
	user, bystander := users[portOf(address)], users[portOf(survivor.name)]
	url := "jdbc:hive2://" + s.address + "/default;user=" + user + "?tailgate.engine=pooled"
	busy, idle := connectJDBC(t, url), connectJDBC(t, url)
	busy.run(f.prepare...)
	busy.query(f.endless)
	busy.next(1)

	victim.Kill()
	killed := time.Now()
	rows := busy.next(1 << 30)
	t.Logf("the running query failed %s after the kill", time.Since(killed).Round(10*time.Millisecond))
	testkit.Contains(t, rows[max(0, len(rows)-1000):], "state=58000", victim.name, "was lost", "incomplete")
	if f.afterLoss != nil {
		f.afterLoss()
	}

	testkit.Contains(t, busy.all(f.whichPort), portOf(survivor.name))
	testkit.Contains(t, busy.ask("log"), append(f.lost, "opened again on "+survivor.name)...)
	for query, want := range f.restored {
		testkit.Equal(t, busy.all(query), want)
	}
	testkit.Contains(t, idle.all(f.whichPort), portOf(survivor.name))
	testkit.Equal(t, []string{portOfUser(user), portOfUser(bystander)}, []string{portOf(survivor.name), portOf(survivor.name)})

	f.start(t, address)
	s.Await(t, "backend restored")
	testkit.Equal(t, []string{portOfUser(user), portOfUser(bystander)}, []string{portOf(address), portOf(survivor.name)})
}

// frozenBackendFailsTheQuery stops a backend's process, whose sockets then stay open and silent.
func frozenBackendFailsTheQuery(t *testing.T, engineType string, frozen backend, endless ...string) {
	s, _ := serveRemote(t, "remote", fmt.Sprintf("type: %s, backends: [%q], timeout: 6s", engineType, frozen.name))
	submit := s.connect()
	var operation *thrift.Operation
	for _, sql := range append([]string{"SET tailgate.engine=remote"}, endless...) {
		operation = submit(sql)
	}
	frozen.Signal(t, syscall.SIGSTOP)
	var err error
	for err == nil {
		_, err = operation.Fetch(t.Context(), 10_000)
	}
	frozen.Signal(t, syscall.SIGCONT)
	testkit.Fails(t, err, frozen.name, "was lost")
	rows, err := submit("SELECT 1").Fetch(t.Context(), 1)
	testkit.Must(t, err)
	testkit.Equal(t, strings.Trim(fmt.Sprint(rows), "[]"), "1")
}

type typedValue struct{ expression, typeName, value string }

// expectValues selects the values, and then a NULL of each one's type, which the format nullOf makes of its expression.
func expectValues(t *testing.T, j *jdbc, nullOf string, values ...typedValue) {
	t.Helper()
	var expressions, nulls, types, cells []string
	for _, v := range values {
		expressions, nulls = append(expressions, v.expression), append(nulls, fmt.Sprintf(nullOf, v.expression))
		types, cells = append(types, v.typeName), append(cells, v.value)
	}
	testkit.Equal(t, strings.Split(j.all("SELECT "+strings.Join(expressions, ", ")), "|"), cells)
	testkit.Equal(t, strings.Fields(j.ask("types")), types)
	testkit.Equal(t, strings.Split(j.all("SELECT "+strings.Join(nulls, ", ")), "|"), slices.Repeat([]string{"null"}, len(values)))
}

var (
	sparkDialect = sqlDialect{engine: "spark", setZone: "SET TIME ZONE '%s'", types: hiveTypes,
		values: map[string]string{"array": "array(%s)", "map": "map_from_arrays(array(%s), array(%s))", "struct": "named_struct('a', %s, 'b', %s)"}}
	trinoDialect = sqlDialect{engine: "trino", setZone: "SET TIME ZONE '%s'",
		types:  map[string]string{"array": "ARRAY(%s)", "map": "MAP(%s, %s)", "struct": "ROW(a %s, b %s)"},
		values: map[string]string{"array": "ARRAY[%s]", "map": "MAP(ARRAY[%s], ARRAY[%s])", "struct": "ROW(%s, %s)"}}
	flinkDialect = sqlDialect{engine: "flink", setZone: "SET table.local-time-zone=%s", strict: true,
		types:  map[string]string{"array": "ARRAY<%s>", "map": "MAP<%s, %s>", "struct": "ROW<a %s, b %s>"},
		values: map[string]string{"array": "ARRAY[%s]", "map": "MAP[%s, %s]", "struct": "ROW(%s, %s)"}}
)

// driversOwnCallsWork makes the calls that tools make on any engine.
func driversOwnCallsWork(t *testing.T, j *jdbc, catalog, schema string) {
	t.Helper()
	j.run("SET CATALOG `"+catalog+"`", "USE "+schema, "SET kyuubi.operation.scheduler.pool=a")
	testkit.Equal(t, j.all("SELECT current_catalog()")+"."+j.ask("schema"), catalog+"."+schema)
	testkit.Contains(t, j.execute("SET CATALOG nope"), "error")
	testkit.Equal(t, j.listing("references", "line_items"), "")
	testkit.Equal(t, j.listing("columns", `line\%items`)+j.listing("columns", "line.items"), "")
	for _, listing := range []string{"SET", "SET -v"} {
		rows := j.all(listing)
		testkit.Contains(t, rows, "tailgate.fetch.timeout|0s")
		testkit.Equal(t, strings.Count(rows, "\n") > strings.Count(rows, "tailgate."), true)
	}
	j.run("RESET")
}
