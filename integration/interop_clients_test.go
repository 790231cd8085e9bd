//go:build interop

package integration

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// Every client plays one scenario and prints a line "@step: outcome" for each step. It stops at the fetch timeout
// until a record has been produced, and after its cancel until its input is closed.

const (
	largeRows    = 50_000
	fetchTimeout = "300ms"
	// Neither is the session's zone, which is UTC.
	serverZone, clientZone = "Asia/Kathmandu", "America/Los_Angeles"
)

// clientValues have the text that most clients print, and the exceptions by the client's language.
var clientValues = []struct {
	sql, text string
	except    map[string]string
}{
	{"true", "true", nil},
	{"(-128)::TINYINT", "-128", nil},
	{"32767::SMALLINT", "32767", nil},
	{"(-2147483648)::INT", "-2147483648", nil},
	// hive-driver makes a JavaScript number of a BIGINT or a DECIMAL.
	{"9223372036854775807", "9223372036854775807", map[string]string{"node": "Infinity"}},
	{"18446744073709551615::UBIGINT", "18446744073709551615", map[string]string{"node": "18446744073709552000"}},
	{"170141183460469231731687303715884105727", "170141183460469231731687303715884105727", map[string]string{"node": "1.7014118346046923e+38"}},
	{"340282366920938463463374607431768211455::UHUGEINT", "340282366920938463463374607431768211455", nil},
	{"0.1::FLOAT", "0.1", nil},
	{"'NaN'::DOUBLE", "NaN", map[string]string{"python": "nan"}},
	{"'-Infinity'::DOUBLE", "-Infinity", map[string]string{"python": "-inf", "go": "-Inf"}},
	{"(-1.5)::DECIMAL(10,2)", "-1.50", map[string]string{"node": "-1.5"}},
	{`'\u00e9\ud83d\ude00\'\\'`, `é😀'\`, nil},
	{"unhex('00ff61')", "00ff61", nil},
	{"DATE '0001-01-01'", "0001-01-01", nil},
	{"TIMESTAMP '9999-12-31 23:59:59.999999'", "9999-12-31 23:59:59.999999", nil},
	{"TIMESTAMPTZ '2024-03-01 01:02:03.456789+09'", "2024-02-29 16:02:03.456789", nil},
	{"TIME '01:02:03.5'", "01:02:03.5", nil},
	{"INTERVAL '1 year 3000000 hours'", "1 year 3000000:00:00", nil},
	{"'123e4567-e89b-12d3-a456-426614174000'::UUID", "123e4567-e89b-12d3-a456-426614174000", nil},
	{"'b'::ENUM('a', 'b')", "b", nil},
	{`array('a"b', NULL)`, `["a\"b",null]`, nil},
	{"map(1, array(0.5))", `{"1":[0.5]}`, nil},
	{"named_struct('d', DATE '2024-02-29', 'n', NULL)", `{"d":"2024-02-29","n":null}`, nil},
	{"NULL", "null", nil},
}

func scenarioSQL() map[string]string {
	columns := make([]string, len(clientValues))
	for i, value := range clientValues {
		columns[i] = fmt.Sprintf("CASE WHEN range = 0 THEN %s END AS c%d", value.sql, i)
	}
	return map[string]string{
		"SESSION": "SELECT current_user() AS u, current_database() AS d",
		"DDL":     "CREATE TABLE people (id INT PRIMARY KEY, name STRING COMMENT 'in full', tags ARRAY<STRING>)",
		"INSERT":  `INSERT INTO TABLE people VALUES (1, 'O\'Neil \u00e9\ud83d\ude00', array('a"b'))`,
		"TYPES":   "SELECT " + strings.Join(columns, ", ") + " FROM range(2)",
		"ERROR":   "SELECT * FROM nope",
		"LARGE":   fmt.Sprintf("SELECT range AS n, 'row ' || range AS label FROM range(%d)", largeRows),
		"STREAM":  "SELECT value FROM kafka.events",
	}
}

const (
	missingTable = "Catalog Error: Table with name nope does not exist!"
	timedOut     = "Fetch timed out"
)

// outcomes are what a client of that language prints, with the changes that are its own.
func outcomes(language string, own map[string]string) map[string]string {
	var values []string
	for _, value := range clientValues {
		values = append(values, cmp.Or(value.except[language], value.text))
	}
	all := map[string]string{
		"session":   "ada|shop",
		"inserted":  `1|O'Neil é😀|["a\"b"]`,
		"types":     strings.Join(values, "|") + ";" + strings.Repeat("null|", len(values)-1) + "null",
		"tables":    "people",
		"columns":   "id|INT;name|STRING;tags|ARRAY<STRING>",
		"error":     "42704 0 " + missingTable,
		"large":     fmt.Sprint(largeRows),
		"timeout":   "HYT00 50001 " + timedOut,
		"stream":    "live",
		"cancelled": "",
	}
	maps.Copy(all, own)
	return all
}

var (
	stepLine     = regexp.MustCompile(`(?m)^@([a-z ]+): (.*)$`)
	afterTimeout = regexp.MustCompile(timedOut + ".*")
)

func expectOutcomes(t *testing.T, output string, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	for _, line := range stepLine.FindAllStringSubmatch(output, -1) {
		got[line[1]] = afterTimeout.ReplaceAllString(line[2], timedOut)
	}
	delete(got, "again")
	for step, outcome := range want {
		if got[step] != outcome {
			t.Errorf("%s:\n got %s\nwant %s", step, got[step], outcome)
		}
	}
	testkit.Equal(t, slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)))
}

// clientStage is a fresh server, and an empty topic `events` on the real broker.
type clientStage struct {
	*server
	cluster *kafkatest.Cluster
}

func newClientStage(t *testing.T, broker string) clientStage {
	cluster := kafkatest.Connect(t, broker)
	_, _ = cluster.Admin.DeleteTopic(t.Context(), "events") // The first stage finds none.
	testkit.Eventually(t, "the topic is made again", func() bool {
		_, err := cluster.Admin.CreateTopic(t.Context(), 1, 1, nil, "events")
		return err == nil
	})
	t.Setenv("TZ", serverZone)
	defer t.Setenv("TZ", clientZone)
	return clientStage{serve(t, "--kafka", cluster.Broker), cluster}
}

func (s clientStage) play(t *testing.T, client *exec.Cmd, want map[string]string) {
	t.Helper()
	for name, sql := range scenarioSQL() {
		client.Env = append(client.Env, "SQL_"+name+"="+sql)
	}
	client.Env = append(client.Env, "FETCH_TIMEOUT="+fetchTimeout)
	input, err := client.StdinPipe()
	testkit.Must(t, err)
	p := testkit.Start(t, client)
	p.Await(t, "@timeout: ")
	testkit.Equal(t, s.metric("tailgate_running_operations"), 1)
	s.cluster.Produce(t, "events", "live")
	p.Await(t, "@cancelled: ")
	s.awaitMetric("tailgate_running_operations", 0)
	testkit.Must(t, input.Close())
	testkit.Equal(t, p.Wait(t), 0)
	expectOutcomes(t, p.String(), want)
}

// addressFor gives a JDBC driver a proxy where the test needs one. Over HTTP that checks that the cookie replaces the login.
// For "rows" it lowers the version in OpenSession to V5, since no driver has an option for that.
func (s clientStage) addressFor(t *testing.T, transport string) string {
	switch transport {
	case "http":
		var byCookie atomic.Bool
		t.Cleanup(func() { testkit.Equal(t, byCookie.Load(), true) })
		return tap(t, s.address, func(sent []byte) {
			if bytes.Contains(sent, []byte("Cookie: hive.server2.auth=")) && !bytes.Contains(sent, []byte("Authorization")) {
				byCookie.Store(true)
			}
		})
	case "sasl", "nosasl":
		return s.address
	}
	var lowered atomic.Bool
	t.Cleanup(func() { testkit.Equal(t, lowered.Load(), true) })
	return tap(t, s.address, func(sent []byte) {
		if found := versionField.FindIndex(sent); found != nil {
			sent[found[1]-1] = byte(tcli.TProtocolVersion_HIVE_CLI_SERVICE_PROTOCOL_V5)
			lowered.Store(true)
		}
	})
}

var versionField = regexp.MustCompile(`(?s)OpenSession.{4}\x0c\x00\x01\x08\x00\x01\x00\x00\x00.`)

func TestInteropClients(t *testing.T) {
	broker := startKafka(t).Broker
	run := func(name string, transports []string, play func(t *testing.T, s clientStage, transport string)) {
		for _, transport := range transports {
			t.Run(name+"/"+transport, func(t *testing.T) { play(t, newClientStage(t, broker), transport) })
		}
	}
	all, usual := []string{"sasl", "nosasl", "http"}, []string{"sasl", "http"}
	for _, driver := range jdbcDrivers {
		run(driver.name, driver.transports, driver.play)
	}
	run("beeline", usual, playBeeline)
	run("PyHive", all, python("pyhive", nil))
	run("SQLAlchemy", usual, python("sqlalchemy", map[string]string{
		"columns": "id|INTEGER;name|VARCHAR;tags|VARCHAR", "metadata": "default|demo|kafka|shop;false",
	}))
	run("impyla", all, python("impyla", map[string]string{"error": missingTable, "timeout": timedOut, "metadata": "true|true|false|true"}))
	run("gohive", all, playGohive)
	run("hive-driver", all, func(t *testing.T, s clientStage, transport string) {
		client := command(t, "node", testdataPath(t, "clients/scenario.cjs"), transport, portOf(s.address))
		client.Env = append(client.Env, "NODE_PATH="+installed(t, "INTEROP_NODE_CLIENTS")+"/node_modules")
		s.play(t, client, outcomes("node", map[string]string{"error": "-1 " + missingTable, "timeout": "50001 " + timedOut, "query id": "36"}))
	})
}

func python(library string, own map[string]string) func(*testing.T, clientStage, string) {
	return func(t *testing.T, s clientStage, transport string) {
		client := command(t, "python3", testdataPath(t, "clients/scenario.py"), library, transport, portOf(s.address))
		client.Env = append(client.Env, "PYTHONPATH="+installed(t, "INTEROP_PYTHON_CLIENTS"), "PYTHONUTF8=1")
		s.play(t, client, outcomes("python", own))
	}
}

type jdbcDriver struct {
	name, jar, class string
	transports       []string
	own              map[string]string
}

const hiveDriver = "org.apache.hive.jdbc.HiveDriver"

var jdbcDrivers = []jdbcDriver{
	{"HiveJDBC-2.3", "hive-jdbc-2.3.9-standalone.jar", hiveDriver, []string{"sasl", "nosasl", "http", "rows"}, map[string]string{"updated": "0", "query id": "0"}},
	{"HiveJDBC-3.1", "hive-jdbc-3.1.3-standalone.jar", hiveDriver, []string{"sasl", "http"}, map[string]string{"updated": "0"}},
	{"HiveJDBC-4.0", "hive-jdbc-4.0.1-standalone.jar", hiveDriver, []string{"sasl", "http"}, nil},
	{"HiveJDBC-4.1", "hive-jdbc-4.1.0-standalone.jar", hiveDriver, []string{"sasl", "nosasl", "http"}, nil},
	{"KyuubiJDBC", "kyuubi-hive-jdbc-shaded-1.7.0.jar", "org.apache.kyuubi.jdbc.KyuubiHiveDriver", []string{"sasl", "http", "rows"},
		map[string]string{"catalog": "[tailgate]", "updated": "0"}},
}

func jdbcURL(t *testing.T, s clientStage, transport string) string {
	options := map[string]string{"nosasl": ";auth=noSasl", "http": ";transportMode=http;httpPath=cliservice", "rows": ";auth=noSasl"}
	return "jdbc:hive2://" + s.addressFor(t, transport) + "/default" + options[transport] + "?tailgate.fetch.timeout=" + fetchTimeout
}

func (d jdbcDriver) play(t *testing.T, s clientStage, transport string) {
	jars := installed(t, "INTEROP_JDBC_DRIVERS")
	want := outcomes("java", map[string]string{
		"plan only refused": "true", "updated": "1", "query id": "36", "catalog": "[]",
		"metadata": "Tailgate / shop / tailgate / default;demo;kafka;shop / TABLE;VIEW / events / 0||10;1|in full|2147483647;1||null / id|1 /  / nvl2 / TINYINT;BIGINT",
	})
	maps.Copy(want, d.own)
	if transport == "rows" {
		// That layout has bytes in a string, which Java reads as UTF-8.
		want["types"] = strings.Replace(want["types"], "00ff61", "00efbfbd61", 1)
	}
	classPath := filepath.Join(jars, d.jar) + ":" + filepath.Join(jars, "slf4j-api-1.7.36.jar")
	s.play(t, command(t, "java", slices.Concat(quickJVM, []string{"-cp", classPath, testdataPath(t, "clients/JdbcScenario.java"), d.class, jdbcURL(t, s, transport)})...), want)
}
