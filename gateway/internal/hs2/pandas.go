package hs2

import (
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// refuseQueryAsTable fails a DESCRIBE of a query from PyHive, which keeps pandas.read_sql working.
//
// pandas first asks whether its text names a table, and PyHive finds that out by putting DESCRIBE before the text.
// Hive fails on that, but DuckDB and Spark describe the query, and pandas then looks for such a table.
func refuseQueryAsTable(protocol tcli.TProtocolVersion, request *tcli.TExecuteStatementReq) error {
	mayBePyHive := protocol == tcli.TProtocolVersion_HIVE_CLI_SERVICE_PROTOCOL_V6 && !request.RunAsync
	subject, isDescribe := strings.CutPrefix(request.Statement, "DESCRIBE ")
	if !mayBePyHive || !isDescribe {
		return nil
	}
	first := sqltext.FirstToken(subject)
	// DESCRIBE TABLE t describes a table, and on Hive a table may have any of the other words as its name.
	mayBeTable := first.IsAny("TABLE", "SUMMARIZE", "PIVOT", "UNPIVOT")
	if !first.StartsQuery() || mayBeTable {
		return nil
	}
	return engine.Errorf(engine.NotFound,
		"A query is not a table. To describe one from this client, write DESC in place of DESCRIBE")
}
