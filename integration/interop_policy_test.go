//go:build interop

package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// remotePolicy is one remote engine's share of the checks.
type remotePolicy struct {
	engine, query string
	// writes and changes of the locked setting would all be run for the admin.
	writes, changes []string
	locked          string
	// leaks are scripts whose last statement would show hunter2.
	leaks [][]string
	// barred name the topic pay.
	barred []string
}

func (p remotePolicy) check(t *testing.T) {
	s := serveConfigured(t, fmt.Sprintf(`auth: {password_file: %s}
admin: {users: [root]}
log: {level: debug}
access:
  rules: [{users: [reader], engines: [remote], read_only: true}, {users: [ada], engines: [remote], topics: [orders]}]
  locked_settings: [%s]
engines: {remote: {%s}}`, passwordFile(t, "reader", "ada", "root"), p.locked, p.engine))
	testkit.Equal(t, s.answer(fromFile("reader"), nil, p.query), "7")
	for _, sql := range p.writes {
		testkit.Contains(t, s.answer(fromFile("reader"), nil, sql), "may only read")
	}
	testkit.Equal(t, s.answer(fromFile("root"), nil, slices.Concat(p.writes, p.changes, []string{p.query})...), "7")
	for _, sql := range p.changes {
		testkit.Contains(t, s.answer(fromFile("ada"), nil, sql), "locked")
	}
	for _, sql := range p.barred {
		testkit.Contains(t, s.answer(fromFile("ada"), nil, sql), `the topic "pay"`)
	}
	for _, script := range p.leaks {
		if shown := s.answer(fromFile("ada"), nil, script...); strings.Contains(shown+s.String(), "hunter2") || !strings.Contains(shown, "***") {
			t.Errorf("%s gives %.3000s", script, shown)
		}
	}
	s.expectNamesToStayText(t, fromFile("ada"))
}

// expectNamesToStayText has a session of protocol V1, whose results are lists of rows. It would get a syntax error, or rows, from a backend that took a part of a name for SQL.
func (s *server) expectNamesToStayText(t *testing.T, endpoint thrift.Endpoint) {
	endpoint.Address = s.address
	conn, err := thrift.Dial(t.Context(), endpoint)
	testkit.Must(t, err)
	defer func() { _ = conn.Close() }()
	rpc, ctx := tcli.NewTCLIServiceClient(conn), t.Context()
	opened, err := rpc.OpenSession(ctx, &tcli.TOpenSessionReq{})
	testkit.Must(t, err)
	isEmpty := func(reply interface {
		GetStatus() *tcli.TStatus
		GetOperationHandle() *tcli.TOperationHandle
	}, err error) {
		t.Helper()
		testkit.Must(t, err)
		testkit.Equal(t, reply.GetStatus().GetErrorMessage(), "")
		page, err := rpc.FetchResults(ctx, &tcli.TFetchResultsReq{OperationHandle: reply.GetOperationHandle(), MaxRows: 10})
		testkit.Must(t, err)
		testkit.Equal(t, len(page.Results.Rows), 0)
	}
	for _, text := range []string{"x' OR '1'='1", `x\' OR 1=1 --`, "x`; DROP TABLE t --", `x" OR "1`, "x\r\nX-Trino-User: root"} {
		isEmpty(rpc.GetSchemas(ctx, &tcli.TGetSchemasReq{SessionHandle: opened.SessionHandle, SchemaName: &text}))
		isEmpty(rpc.GetTables(ctx, &tcli.TGetTablesReq{SessionHandle: opened.SessionHandle, CatalogName: &text, SchemaName: &text}))
		isEmpty(rpc.GetTables(ctx, &tcli.TGetTablesReq{SessionHandle: opened.SessionHandle, TableName: &text}))
		isEmpty(rpc.GetColumns(ctx, &tcli.TGetColumnsReq{SessionHandle: opened.SessionHandle, TableName: &text}))
		isEmpty(rpc.GetPrimaryKeys(ctx, &tcli.TGetPrimaryKeysReq{SessionHandle: opened.SessionHandle, SchemaName: &text, TableName: &text}))
	}
}

func policyOnFlink(t *testing.T, s flinkStage) {
	const jdbc = "CREATE TABLE j (a INT) WITH ('connector'='nothing', 'password'='hunter2', 'url'='jdbc:x://me:hunter2@localhost')"
	remotePolicy{
		engine: "type: flink, backends: [" + s.gateway.name + "]", query: "SELECT 7", locked: "parallelism.default",
		writes:  []string{"CREATE TABLE sink (a INT) WITH ('connector'='blackhole')", "EXPLAIN INSERT INTO sink VALUES (1)", "DROP TABLE sink"},
		changes: []string{"SET 'parallelism.default' = '1'", "SET flink.parallelism.default=1", "RESET 'parallelism.default'"},
		leaks:   [][]string{{jdbc, "SHOW CREATE TABLE j"}, {"SET 's3.secret-key' = 'hunter2'", "SET -v"}},
		barred:  []string{"CREATE TABLE p (a INT) WITH ('connector'='kafka', 'topic'='orders;pay')", "SELECT * FROM o /*+ OPTIONS('topic'='pay') */"},
	}.check(t)
}

func policyOnSpark(t *testing.T, s sparkStage) {
	remotePolicy{
		engine: "type: hive, backends: [" + s.spark.name + "], properties: {db.pwd: hunter2}", query: "SELECT 7", locked: "spark.sql.shuffle.partitions",
		writes: []string{"CREATE TABLE guarded (a INT) USING parquet", "FROM (SELECT 1) t INSERT INTO guarded SELECT *", "SELECT reflect('java.lang.Math', 'abs', 1)",
			"EXECUTE IMMEDIATE 'DROP TABLE guarded'"},
		changes: []string{"SET `spark.sql.shuffle.partitions`=3", "SET ${hivevar:none}spark.sql.shuffle.partitions=3", "EXECUTE IMMEDIATE 'SET spark.sql.shuffle.partitions=3'"},
		leaks:   [][]string{{"SET"}, {"SET db.pwd"}, {"CREATE TABLE j USING jdbc OPTIONS (password 'hunter2') oops"}},
		barred:  []string{"CREATE TABLE p USING kafka OPTIONS (subscribe 'pay')"},
	}.check(t)
}

func policyOnTrino(t *testing.T, s trinoStage) {
	remotePolicy{
		engine: "type: trino, backends: [" + s.trino.name + "], catalog: memory, schema: default", query: "SELECT 7", locked: "query_max_run_time",
		writes:  []string{"CREATE TABLE guarded (a INT)", "EXPLAIN ANALYZE INSERT INTO guarded VALUES (1)", "EXECUTE IMMEDIATE 'DROP TABLE guarded'"},
		changes: []string{"SET SESSION query_max_run_time = '1h'", "SET trino.query_max_run_time=1h", "PREPARE p FROM RESET SESSION query_max_run_time"},
		leaks:   [][]string{{"SELECT CAST(password AS INT) FROM (VALUES 'hunter2') t (password) WHERE 'password' = 'hunter2' OR random() < 2"}},
	}.check(t)
}
