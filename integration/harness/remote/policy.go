package remote

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// Policy has the statements that try the access rules on one remote engine.
type Policy struct {
	// Engine has the keys of the engine's configuration.
	Engine string
	// Writes are refused to a reader, but would all be run for the admin.
	Writes []string
	// Changes are refused because they change the setting Locked, but would all be run for the admin.
	Changes []string
	Locked  string
	// Leaks are scripts whose last statement would show the password hunter2.
	Leaks [][]string
	// Barred are statements that name the topic pay, which the user may not read.
	Barred []string
}

const policyConfiguration = `auth: {password_file: %s}
admin: {users: [root]}
log: {level: debug}
access:
  rules: [{users: [reader], engines: [remote], read_only: true}, {users: [ada], engines: [remote], topics: [orders]}]
  locked_settings: [%s]
engines: {remote: {%s}}`

// Check runs the statements as a reader, an ordinary user and an admin.
func (p Policy) Check(t *testing.T) {
	const query = "SELECT 7"
	passwords := harness.PasswordFile(t, "reader", "ada", "root")
	s := harness.ServeYAML(t, fmt.Sprintf(policyConfiguration, passwords, p.Locked, p.Engine))
	as := func(user string, statements ...string) string {
		return s.Answer(harness.FileLogin(user), nil, statements...)
	}

	testkit.Equal(t, as("reader", query), "7")
	for _, sql := range p.Writes {
		testkit.Contains(t, as("reader", sql), "may only read")
	}
	testkit.Equal(t, as("root", slices.Concat(p.Writes, p.Changes, []string{query})...), "7")
	for _, sql := range p.Changes {
		testkit.Contains(t, as("ada", sql), "locked")
	}
	for _, sql := range p.Barred {
		testkit.Contains(t, as("ada", sql), `the topic "pay"`)
	}
	for _, script := range p.Leaks {
		shown := as("ada", script...)
		if strings.Contains(shown+s.String(), "hunter2") || !strings.Contains(shown, "***") {
			t.Errorf("%s gives %.3000s", script, shown)
		}
	}

	ada := harness.FileLogin("ada")
	ada.Address = s.Address
	expectNamesToStayText(t, ada)
}

// expectNamesToStayText makes catalog calls with quotes in their names. A backend that took a part of a name for SQL
// would answer with a syntax error, or with rows. The session has protocol V1, whose results are lists of rows.
func expectNamesToStayText(t *testing.T, endpoint thrift.Endpoint) {
	ctx := t.Context()
	conn, err := thrift.Dial(ctx, endpoint)
	testkit.Must(t, err)
	defer func() { _ = conn.Close() }()
	rpc := tcli.NewTCLIServiceClient(conn)
	opened, err := rpc.OpenSession(ctx, &tcli.TOpenSessionReq{})
	testkit.Must(t, err)
	testkit.Equal(t, opened.GetStatus().GetStatusCode(), tcli.TStatusCode_SUCCESS_STATUS)
	session := opened.SessionHandle

	isEmpty := func(reply harness.CatalogReply, err error) {
		t.Helper()
		testkit.Must(t, err)
		testkit.Equal(t, len(harness.FetchCatalog(t, rpc, reply).Rows), 0)
	}
	for _, name := range []string{
		"x' OR '1'='1", `x\' OR 1=1 --`, "x`; DROP TABLE t --", `x" OR "1`, "x\r\nX-Trino-User: root",
	} {
		isEmpty(rpc.GetSchemas(ctx, &tcli.TGetSchemasReq{SessionHandle: session, SchemaName: &name}))
		isEmpty(rpc.GetTables(ctx, &tcli.TGetTablesReq{SessionHandle: session, CatalogName: &name, SchemaName: &name}))
		isEmpty(rpc.GetTables(ctx, &tcli.TGetTablesReq{SessionHandle: session, TableName: &name}))
		isEmpty(rpc.GetColumns(ctx, &tcli.TGetColumnsReq{SessionHandle: session, TableName: &name}))
		isEmpty(rpc.GetPrimaryKeys(ctx,
			&tcli.TGetPrimaryKeysReq{SessionHandle: session, SchemaName: &name, TableName: &name}))
	}
}
