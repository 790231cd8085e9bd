package gateway

import (
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/session"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// refuseQueryAsTable keeps pandas.read_sql working. That asks whether its text names a table, which PyHive does by putting
// DESCRIBE before it. Hive fails on that, but DuckDB and Spark describe the query, and pandas then looks for such a table.
func refuseQueryAsTable(s *session.Session, request *tcli.TExecuteStatementReq) error {
	described, isDescribe := strings.CutPrefix(request.Statement, "DESCRIBE ")
	mayBePyHive := protocolOf(s) == tcli.TProtocolVersion_HIVE_CLI_SERVICE_PROTOCOL_V6 && !request.RunAsync
	if isDescribe && mayBePyHive && (sqltext.Tokens{sqltext.FirstToken(described)}).Contains("SELECT", "WITH", "FROM", "VALUES", "(") {
		return engine.Errorf(engine.NotFound, "A query is not a table. To describe one from this client, write DESC in place of DESCRIBE")
	}
	return nil
}
