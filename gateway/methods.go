package gateway

import (
	"context"
	"reflect"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/session"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// method is one call of the protocol.
type method struct {
	newRequest func() apache.TStruct
	handle     func(c *connection, ctx context.Context, request apache.TStruct) (apache.TStruct, error)
	errorReply func(request apache.TStruct, status *tcli.TStatus) apache.TStruct
}

var methods = map[string]method{
	"OpenSession":   bindOpenSession(),
	"CloseSession":  bind((*connection).closeSession, tcli.TCloseSessionResp{}),
	"SetClientInfo": bind((*connection).setClientInfo, tcli.TSetClientInfoResp{}),
	"GetInfo":       bind((*connection).getInfo, tcli.TGetInfoResp{InfoValue: infoText("")}),

	"ExecuteStatement":     bind((*connection).executeStatement, tcli.TExecuteStatementResp{}),
	"GetOperationStatus":   bind((*connection).getOperationStatus, tcli.TGetOperationStatusResp{}),
	"GetResultSetMetadata": bind((*connection).getResultSetMetadata, tcli.TGetResultSetMetadataResp{}),
	"FetchResults":         bind((*connection).fetchResults, tcli.TFetchResultsResp{}),
	"CancelOperation":      bind((*connection).cancelOperation, tcli.TCancelOperationResp{}),
	"CloseOperation":       bind((*connection).closeOperation, tcli.TCloseOperationResp{}),
	"GetQueryId":           bind((*connection).getQueryID, tcli.TGetQueryIdResp{}),

	"GetTypeInfo":       bind((*connection).getTypeInfo, tcli.TGetTypeInfoResp{}),
	"GetCatalogs":       bind((*connection).getCatalogs, tcli.TGetCatalogsResp{}),
	"GetSchemas":        bind((*connection).getSchemas, tcli.TGetSchemasResp{}),
	"GetTables":         bind((*connection).getTables, tcli.TGetTablesResp{}),
	"GetTableTypes":     bind((*connection).getTableTypes, tcli.TGetTableTypesResp{}),
	"GetColumns":        bind((*connection).getColumns, tcli.TGetColumnsResp{}),
	"GetFunctions":      bind((*connection).getFunctions, tcli.TGetFunctionsResp{}),
	"GetPrimaryKeys":    bind((*connection).getPrimaryKeys, tcli.TGetPrimaryKeysResp{}),
	"GetCrossReference": bind((*connection).getCrossReference, tcli.TGetCrossReferenceResp{}),

	"GetDelegationToken":    bind(unsupported[tcli.TGetDelegationTokenReq]("Delegation tokens"), tcli.TGetDelegationTokenResp{}),
	"CancelDelegationToken": bind(unsupported[tcli.TCancelDelegationTokenReq]("Delegation tokens"), tcli.TCancelDelegationTokenResp{}),
	"RenewDelegationToken":  bind(unsupported[tcli.TRenewDelegationTokenReq]("Delegation tokens"), tcli.TRenewDelegationTokenResp{}),
	"UploadData":            bind(unsupported[tcli.TUploadDataReq]("Uploads"), tcli.TUploadDataResp{OperationHandle: noOperation}),
	"DownloadData":          bind(unsupported[tcli.TDownloadDataReq]("Downloads"), tcli.TDownloadDataResp{OperationHandle: noOperation}),
}

var noOperation = &tcli.TOperationHandle{OperationId: writeHandle(session.Handle{}), OperationType: tcli.TOperationType_UNKNOWN}

type handler[Request any] = func(c *connection, ctx context.Context, request *Request) (apache.TStruct, error)

// bind pairs a handler with the reply for its errors, which holds the fields that the IDL requires besides the status.
func bind[Request, Reply any](handle handler[Request], onError Reply) method {
	return method{
		newRequest: func() apache.TStruct { return any(new(Request)).(apache.TStruct) },
		handle: func(c *connection, ctx context.Context, request apache.TStruct) (apache.TStruct, error) {
			return handle(c, ctx, any(request).(*Request))
		},
		errorReply: func(_ apache.TStruct, status *tcli.TStatus) apache.TStruct {
			reply := onError
			// The reply of GetQueryId has no status.
			if field := reflect.ValueOf(&reply).Elem().FieldByName("Status"); field.IsValid() {
				field.Set(reflect.ValueOf(status))
			}
			return any(&reply).(apache.TStruct)
		},
	}
}

// bindOpenSession agrees on a version in errors too: an older driver cannot decode a reply with one that it does not know.
func bindOpenSession() method {
	m := bind((*connection).openSession, tcli.TOpenSessionResp{})
	m.errorReply = func(request apache.TStruct, status *tcli.TStatus) apache.TStruct {
		protocol := agreedProtocol(request.(*tcli.TOpenSessionReq))
		return &tcli.TOpenSessionResp{Status: status, ServerProtocolVersion: protocol, Configuration: map[string]string{}}
	}
	return m
}

func unsupported[Request any](what string) handler[Request] {
	return func(*connection, context.Context, *Request) (apache.TStruct, error) {
		return nil, engine.Errorf(engine.Unsupported, "%s are not supported", what)
	}
}
