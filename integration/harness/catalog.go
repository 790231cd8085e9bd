package harness

import (
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// CatalogReply is the reply to any of HiveServer2's catalog calls, such as GetTables.
type CatalogReply interface {
	GetStatus() *tcli.TStatus
	GetOperationHandle() *tcli.TOperationHandle
}

// FetchCatalog returns the first page of a catalog call that must have succeeded. It fetches at once, as JDBC does.
func FetchCatalog(tb testing.TB, rpc *tcli.TCLIServiceClient, reply CatalogReply) *tcli.TRowSet {
	tb.Helper()
	testkit.Equal(tb, reply.GetStatus().GetErrorMessage(), "")
	request := &tcli.TFetchResultsReq{OperationHandle: reply.GetOperationHandle(), MaxRows: 50}
	page, err := rpc.FetchResults(tb.Context(), request)
	testkit.Must(tb, err)
	testkit.Equal(tb, page.GetStatus().GetErrorMessage(), "")
	return page.Results
}
