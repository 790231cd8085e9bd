package hs2

import (
	"context"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/gateway/internal/jdbcmeta"
	"github.com/tailgate-sql/tailgate/session"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// runListing runs a catalog call to its end, because JDBC fetches the rows without asking for the status.
func (c *connection) runListing(
	ctx context.Context, handle *tcli.TSessionHandle, kind tcli.TOperationType, task session.Task,
) (*tcli.TOperationHandle, error) {
	s, err := c.findSession(handle)
	if err != nil {
		return nil, err
	}
	o, err := s.Run(c.client, c.method, task)
	if err != nil {
		return nil, err
	}
	status, err := c.waitOrClose(ctx, o)
	return newOperationHandle(o, kind, status), err
}

func patternFilter(catalog, schema, table string) engine.Filter {
	return engine.Filter{
		Catalog: engine.Pattern(catalog),
		Schema:  engine.Pattern(schema),
		Table:   engine.Pattern(table),
	}
}

func (c *connection) getTypeInfo(ctx context.Context, r *tcli.TGetTypeInfoReq) (apache.TStruct, error) {
	handle, err := c.runListing(ctx, r.SessionHandle, tcli.TOperationType_GET_TYPE_INFO, jdbcmeta.TypeInfo)
	return &tcli.TGetTypeInfoResp{Status: success, OperationHandle: handle}, err
}

func (c *connection) getCatalogs(ctx context.Context, r *tcli.TGetCatalogsReq) (apache.TStruct, error) {
	handle, err := c.runListing(ctx, r.SessionHandle, tcli.TOperationType_GET_CATALOGS, jdbcmeta.Catalogs)
	return &tcli.TGetCatalogsResp{Status: success, OperationHandle: handle}, err
}

func (c *connection) getSchemas(ctx context.Context, r *tcli.TGetSchemasReq) (apache.TStruct, error) {
	task := jdbcmeta.Schemas(patternFilter(r.GetCatalogName(), r.GetSchemaName(), ""))
	handle, err := c.runListing(ctx, r.SessionHandle, tcli.TOperationType_GET_SCHEMAS, task)
	return &tcli.TGetSchemasResp{Status: success, OperationHandle: handle}, err
}

func (c *connection) getTables(ctx context.Context, r *tcli.TGetTablesReq) (apache.TStruct, error) {
	task := jdbcmeta.Tables(patternFilter(r.GetCatalogName(), r.GetSchemaName(), r.GetTableName()), r.TableTypes)
	handle, err := c.runListing(ctx, r.SessionHandle, tcli.TOperationType_GET_TABLES, task)
	return &tcli.TGetTablesResp{Status: success, OperationHandle: handle}, err
}

func (c *connection) getTableTypes(ctx context.Context, r *tcli.TGetTableTypesReq) (apache.TStruct, error) {
	handle, err := c.runListing(ctx, r.SessionHandle, tcli.TOperationType_GET_TABLE_TYPES, jdbcmeta.TableTypes)
	return &tcli.TGetTableTypesResp{Status: success, OperationHandle: handle}, err
}

func (c *connection) getColumns(ctx context.Context, r *tcli.TGetColumnsReq) (apache.TStruct, error) {
	tables := patternFilter(r.GetCatalogName(), r.GetSchemaName(), r.GetTableName())
	task := jdbcmeta.Columns(tables, engine.Pattern(r.GetColumnName()))
	handle, err := c.runListing(ctx, r.SessionHandle, tcli.TOperationType_GET_COLUMNS, task)
	return &tcli.TGetColumnsResp{Status: success, OperationHandle: handle}, err
}

func (c *connection) getFunctions(ctx context.Context, r *tcli.TGetFunctionsReq) (apache.TStruct, error) {
	task := jdbcmeta.Functions(engine.Pattern(r.FunctionName))
	handle, err := c.runListing(ctx, r.SessionHandle, tcli.TOperationType_GET_FUNCTIONS, task)
	return &tcli.TGetFunctionsResp{Status: success, OperationHandle: handle}, err
}

// The key calls have no operation type of their own. Their arguments are names, not patterns.

func (c *connection) getPrimaryKeys(ctx context.Context, r *tcli.TGetPrimaryKeysReq) (apache.TStruct, error) {
	table := engine.TableName{Catalog: r.GetCatalogName(), Schema: r.GetSchemaName(), Name: r.GetTableName()}
	task := jdbcmeta.PrimaryKeys(table)
	handle, err := c.runListing(ctx, r.SessionHandle, tcli.TOperationType_GET_FUNCTIONS, task)
	return &tcli.TGetPrimaryKeysResp{Status: success, OperationHandle: handle}, err
}

func (c *connection) getCrossReference(ctx context.Context, r *tcli.TGetCrossReferenceReq) (apache.TStruct, error) {
	parent := engine.TableName{
		Catalog: r.GetParentCatalogName(),
		Schema:  r.GetParentSchemaName(),
		Name:    r.GetParentTableName(),
	}
	foreign := engine.TableName{
		Catalog: r.GetForeignCatalogName(),
		Schema:  r.GetForeignSchemaName(),
		Name:    r.GetForeignTableName(),
	}
	task := jdbcmeta.CrossReference(parent, foreign)
	handle, err := c.runListing(ctx, r.SessionHandle, tcli.TOperationType_GET_FUNCTIONS, task)
	return &tcli.TGetCrossReferenceResp{Status: success, OperationHandle: handle}, err
}
