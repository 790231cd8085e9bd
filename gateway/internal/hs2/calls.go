package hs2

import (
	"context"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/session"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// calls has every call of the protocol, by its name on the wire. Each has a handler, and the reply to send if that
// fails, which must hold the fields that the IDL requires besides the status.
var calls = map[string]call{
	"OpenSession": newCall((*connection).openSession, openSessionFailed),
	"CloseSession": newCall((*connection).closeSession, func(f failure) apache.TStruct {
		return &tcli.TCloseSessionResp{Status: f.status}
	}),
	"SetClientInfo": newCall((*connection).setClientInfo, func(f failure) apache.TStruct {
		return &tcli.TSetClientInfoResp{Status: f.status}
	}),
	"GetInfo": newCall((*connection).getInfo, func(f failure) apache.TStruct {
		return &tcli.TGetInfoResp{Status: f.status, InfoValue: infoText("")}
	}),

	"ExecuteStatement": newCall((*connection).executeStatement, func(f failure) apache.TStruct {
		return &tcli.TExecuteStatementResp{Status: f.status}
	}),
	"GetOperationStatus": newCall((*connection).getOperationStatus, func(f failure) apache.TStruct {
		return &tcli.TGetOperationStatusResp{Status: f.status}
	}),
	"GetResultSetMetadata": newCall((*connection).getResultSetMetadata, func(f failure) apache.TStruct {
		return &tcli.TGetResultSetMetadataResp{Status: f.status}
	}),
	"FetchResults": newCall((*connection).fetchResults, func(f failure) apache.TStruct {
		return &tcli.TFetchResultsResp{Status: f.status}
	}),
	"CancelOperation": newCall((*connection).cancelOperation, func(f failure) apache.TStruct {
		return &tcli.TCancelOperationResp{Status: f.status}
	}),
	"CloseOperation": newCall((*connection).closeOperation, func(f failure) apache.TStruct {
		return &tcli.TCloseOperationResp{Status: f.status}
	}),
	"GetQueryId": newCall((*connection).getQueryID, func(failure) apache.TStruct {
		return &tcli.TGetQueryIdResp{} // This reply has no status.
	}),

	"GetTypeInfo": newCall((*connection).getTypeInfo, func(f failure) apache.TStruct {
		return &tcli.TGetTypeInfoResp{Status: f.status}
	}),
	"GetCatalogs": newCall((*connection).getCatalogs, func(f failure) apache.TStruct {
		return &tcli.TGetCatalogsResp{Status: f.status}
	}),
	"GetSchemas": newCall((*connection).getSchemas, func(f failure) apache.TStruct {
		return &tcli.TGetSchemasResp{Status: f.status}
	}),
	"GetTables": newCall((*connection).getTables, func(f failure) apache.TStruct {
		return &tcli.TGetTablesResp{Status: f.status}
	}),
	"GetTableTypes": newCall((*connection).getTableTypes, func(f failure) apache.TStruct {
		return &tcli.TGetTableTypesResp{Status: f.status}
	}),
	"GetColumns": newCall((*connection).getColumns, func(f failure) apache.TStruct {
		return &tcli.TGetColumnsResp{Status: f.status}
	}),
	"GetFunctions": newCall((*connection).getFunctions, func(f failure) apache.TStruct {
		return &tcli.TGetFunctionsResp{Status: f.status}
	}),
	"GetPrimaryKeys": newCall((*connection).getPrimaryKeys, func(f failure) apache.TStruct {
		return &tcli.TGetPrimaryKeysResp{Status: f.status}
	}),
	"GetCrossReference": newCall((*connection).getCrossReference, func(f failure) apache.TStruct {
		return &tcli.TGetCrossReferenceResp{Status: f.status}
	}),

	"GetDelegationToken": newCall(noTokens[tcli.TGetDelegationTokenReq], func(f failure) apache.TStruct {
		return &tcli.TGetDelegationTokenResp{Status: f.status}
	}),
	"CancelDelegationToken": newCall(noTokens[tcli.TCancelDelegationTokenReq], func(f failure) apache.TStruct {
		return &tcli.TCancelDelegationTokenResp{Status: f.status}
	}),
	"RenewDelegationToken": newCall(noTokens[tcli.TRenewDelegationTokenReq], func(f failure) apache.TStruct {
		return &tcli.TRenewDelegationTokenResp{Status: f.status}
	}),
	"UploadData": newCall(noUploads, func(f failure) apache.TStruct {
		return &tcli.TUploadDataResp{Status: f.status, OperationHandle: noOperation}
	}),
	"DownloadData": newCall(noDownloads, func(f failure) apache.TStruct {
		return &tcli.TDownloadDataResp{Status: f.status, OperationHandle: noOperation}
	}),
}

var noOperation = &tcli.TOperationHandle{
	OperationId:   encodeHandle(session.Handle{}),
	OperationType: tcli.TOperationType_UNKNOWN,
}

// call says how to serve one call of the protocol.
type call struct {
	newRequest func() apache.TStruct
	handle     func(c *connection, ctx context.Context, request apache.TStruct) (apache.TStruct, error)
	onFailure  func(failure) apache.TStruct
}

// failure is a request that has failed, with the status that says why.
type failure struct {
	request apache.TStruct
	status  *tcli.TStatus
}

// newCall adapts a handler, which takes its own type of request, to the table of calls.
func newCall[Request any](
	handle func(*connection, context.Context, *Request) (apache.TStruct, error),
	onFailure func(failure) apache.TStruct,
) call {
	return call{
		newRequest: func() apache.TStruct { return any(new(Request)).(apache.TStruct) },
		handle: func(c *connection, ctx context.Context, request apache.TStruct) (apache.TStruct, error) {
			return handle(c, ctx, any(request).(*Request))
		},
		onFailure: onFailure,
	}
}

func (c call) errorReply(request apache.TStruct, err error) apache.TStruct {
	return c.onFailure(failure{request: request, status: errorStatus(err)})
}

func noTokens[Request any](*connection, context.Context, *Request) (apache.TStruct, error) {
	return nil, engine.Errorf(engine.Unsupported, "Delegation tokens are not supported")
}

func noUploads(*connection, context.Context, *tcli.TUploadDataReq) (apache.TStruct, error) {
	return nil, engine.Errorf(engine.Unsupported, "Uploads are not supported")
}

func noDownloads(*connection, context.Context, *tcli.TDownloadDataReq) (apache.TStruct, error) {
	return nil, engine.Errorf(engine.Unsupported, "Downloads are not supported")
}
