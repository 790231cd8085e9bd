package hs2

import (
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

func TestOnlyPyHivesDescribeOfAQueryIsRefused(t *testing.T) {
	const pyHive = tcli.TProtocolVersion_HIVE_CLI_SERVICE_PROTOCOL_V6
	const jdbc = tcli.TProtocolVersion_HIVE_CLI_SERVICE_PROTOCOL_V10
	for _, query := range []string{"SELECT 1", "with t AS (SELECT 1) FROM t", "FROM t", "VALUES (1)", "(SELECT 1)"} {
		request := &tcli.TExecuteStatementReq{Statement: "DESCRIBE " + query}
		testkit.Fails(t, refuseQueryAsTable(pyHive, request), "A query is not a table")
		testkit.Must(t, refuseQueryAsTable(jdbc, request))
		request.RunAsync = true
		testkit.Must(t, refuseQueryAsTable(pyHive, request))
	}
	for _, sql := range []string{"DESCRIBE t", "DESCRIBE TABLE t", "DESCRIBE pivot", "DESC SELECT 1", "SELECT 1"} {
		testkit.Must(t, refuseQueryAsTable(pyHive, &tcli.TExecuteStatementReq{Statement: sql}))
	}
}
