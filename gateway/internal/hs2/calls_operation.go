package hs2

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/fetch"
	"github.com/tailgate-sql/tailgate/gateway/internal/clientkeys"
	"github.com/tailgate-sql/tailgate/internal/types/arrowrows"
	"github.com/tailgate-sql/tailgate/internal/wire"
	"github.com/tailgate-sql/tailgate/session"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

const (
	// asyncPatience lets most asynchronous statements answer with the engine's word on hasResultSet.
	asyncPatience = 50 * time.Millisecond
	// statusLongPoll also bounds how long JDBC's cancel queues behind its own status call.
	statusLongPoll = time.Second
	// maxPageBytes is well under the 16,384,000-byte frames that gohive accepts.
	maxPageBytes   = 8 << 20
	defaultMaxRows = 1000
	fetchTypeRows  = 0
)

func (c *connection) executeStatement(ctx context.Context, r *tcli.TExecuteStatementReq) (apache.TStruct, error) {
	s, err := c.findSession(r.SessionHandle)
	if err == nil {
		err = refuseQueryAsTable(protocolOf(s), r)
	}
	if err != nil {
		return nil, err
	}
	o, err := s.Execute(c.client, session.Statement{
		SQL:     clientkeys.StatementText(r.Statement, r.ConfOverlay),
		Overlay: r.ConfOverlay,
		Timeout: time.Duration(min(max(r.QueryTimeout, 0), math.MaxInt32)) * time.Second,
	})
	if err != nil {
		return nil, err
	}
	var status session.Status
	if r.RunAsync {
		status = c.waitAtMost(ctx, o, asyncPatience)
	} else if status, err = c.waitOrDiscard(ctx, o); err != nil {
		return nil, err
	}
	return &tcli.TExecuteStatementResp{Status: success, OperationHandle: describeOperation(o, tcli.TOperationType_EXECUTE_STATEMENT, status)}, nil
}

func (c *connection) waitAtMost(ctx context.Context, o *session.Operation, patience time.Duration) session.Status {
	if status := o.Status(); status.State != session.Running && status.Err == nil {
		return status
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return o.Wait(ctx, c.client)
}

// waitOrDiscard closes an operation that fails, since its client will never learn the handle.
func (c *connection) waitOrDiscard(ctx context.Context, o *session.Operation) (session.Status, error) {
	status := o.Wait(ctx, c.client)
	if status.State == session.Finished {
		return status, nil
	}
	closeErr := o.Close(ctx)
	return status, cmp.Or(status.Err, ctx.Err(), closeErr)
}

func describeOperation(o *session.Operation, kind tcli.TOperationType, status session.Status) *tcli.TOperationHandle {
	handle := &tcli.TOperationHandle{OperationId: encodeHandle(o.Handle()), OperationType: kind, HasResultSet: status.HasResultSet}
	if status.State == session.Finished && !status.HasResultSet {
		handle.ModifiedRowCount = new(float64(status.RowsAffected))
	}
	return handle
}

var wireStates = map[session.State]tcli.TOperationState{
	session.Running:   tcli.TOperationState_RUNNING_STATE,
	session.Finished:  tcli.TOperationState_FINISHED_STATE,
	session.Failed:    tcli.TOperationState_ERROR_STATE,
	session.TimedOut:  tcli.TOperationState_TIMEDOUT_STATE,
	session.Cancelled: tcli.TOperationState_CANCELED_STATE,
}

func (c *connection) getOperationStatus(ctx context.Context, r *tcli.TGetOperationStatusReq) (apache.TStruct, error) {
	o, err := c.findOperation(r.OperationHandle)
	if err != nil {
		return nil, err
	}
	status := c.waitAtMost(ctx, o, statusLongPoll)
	// Older clients do not know TIMEDOUT_STATE.
	if status.State == session.TimedOut && protocolOf(o.Session()) < tcli.TProtocolVersion_HIVE_CLI_SERVICE_PROTOCOL_V9 {
		status.State = session.Failed
	}
	reply := &tcli.TGetOperationStatusResp{
		Status:           success,
		OperationState:   new(wireStates[status.State]),
		HasResultSet:     &status.HasResultSet,
		OperationStarted: new(status.Started.UnixMilli()),
	}
	if status.State != session.Running {
		reply.OperationCompleted = new(status.Completed.UnixMilli())
	} else if status.Queued {
		reply.OperationState = new(tcli.TOperationState_PENDING_STATE)
	}
	if status.State == session.Finished && !status.HasResultSet {
		reply.NumModifiedRows = &status.RowsAffected
	}
	if status.Err != nil {
		failure := errorStatus(status.Err)
		reply.SqlState, reply.ErrorCode, reply.ErrorMessage = failure.SqlState, failure.ErrorCode, failure.ErrorMessage
	}
	if r.GetGetProgressUpdate() {
		reply.ProgressUpdateResponse = describeProgress(o.Progress(), status)
	}
	return reply, nil
}

func describeProgress(progress *engine.Progress, status session.Status) *tcli.TProgressUpdateResp {
	if progress == nil {
		return nil
	}
	update := &tcli.TProgressUpdateResp{
		HeaderNames:          progress.Headers,
		Rows:                 progress.Rows,
		ProgressedPercentage: progress.Fraction,
		FooterSummary:        progress.Summary,
		StartTime:            status.Started.UnixMilli(),
	}
	if status.State != session.Running {
		update.Status = tcli.TJobExecutionStatus_COMPLETE
	}
	return update
}

func (c *connection) getResultSetMetadata(ctx context.Context, r *tcli.TGetResultSetMetadataReq) (apache.TStruct, error) {
	o, err := c.findOperation(r.OperationHandle)
	if err != nil {
		return nil, err
	}
	schema, err := o.Schema(ctx)
	if err != nil {
		return nil, err
	}
	return &tcli.TGetResultSetMetadataResp{Status: success, Schema: wire.DescribeSchema(schema)}, nil
}

var directions = map[tcli.TFetchOrientation]fetch.Direction{
	tcli.TFetchOrientation_FETCH_NEXT: fetch.Next, tcli.TFetchOrientation_FETCH_FIRST: fetch.First, tcli.TFetchOrientation_FETCH_PRIOR: fetch.Prior,
}

func (c *connection) fetchResults(ctx context.Context, r *tcli.TFetchResultsReq) (reply apache.TStruct, err error) {
	o, err := c.findOperation(r.OperationHandle)
	if err != nil {
		return nil, err
	}
	direction, known := directions[r.Orientation]
	if !known {
		return nil, engine.Errorf(engine.Unsupported, "Fetch orientation %s is not supported", r.Orientation)
	}
	wanted := fetch.Request{MaxRows: r.MaxRows, Direction: direction}
	if wanted.MaxRows <= 0 {
		wanted.MaxRows = defaultMaxRows
	}
	switch r.FetchType {
	case wire.FetchTypeLog:
		return fetchLog(o, wanted)
	case fetchTypeRows:
	default:
		return nil, engine.Errorf(engine.Unsupported, "Fetch type %d is not supported", r.FetchType)
	}
	err = c.server.Metrics.Fetch(ctx, o, c.client, wanted, func(page fetch.Page) (rows int, err error) {
		reply, rows, err = encodePage(o, page)
		if rows > 0 {
			c.rowsInReply = o
		}
		return rows, err
	})
	return reply, err
}

func encodePage(o *session.Operation, page fetch.Page) (reply apache.TStruct, rows int, err error) {
	return wire.RowSet{
		Schema:   page.Schema,
		Batches:  page.Batches,
		Offset:   page.Offset,
		MaxBytes: maxPageBytes,
		RowBased: protocolOf(o.Session()) < tcli.TProtocolVersion_HIVE_CLI_SERVICE_PROTOCOL_V6,
	}.Encode()
}

var logSchema = arrowrows.Strings("operation_log")

func fetchLog(o *session.Operation, wanted fetch.Request) (apache.TStruct, error) {
	var rows [][]any
	for _, line := range o.Log(wanted) {
		rows = append(rows, []any{line})
	}
	lines := arrowrows.Build(logSchema, rows)
	defer lines.Release()
	reply, _, err := encodePage(o, fetch.Page{Schema: logSchema, Batches: []arrow.RecordBatch{lines}})
	return reply, err
}

func (c *connection) cancelOperation(_ context.Context, r *tcli.TCancelOperationReq) (apache.TStruct, error) {
	o, err := c.findOperation(r.OperationHandle)
	if err != nil {
		return nil, err
	}
	o.Cancel()
	return &tcli.TCancelOperationResp{Status: success}, nil
}

func (c *connection) closeOperation(ctx context.Context, r *tcli.TCloseOperationReq) (apache.TStruct, error) {
	o, err := c.findOperation(r.OperationHandle)
	if err == nil {
		err = o.Close(ctx)
	}
	return &tcli.TCloseOperationResp{Status: success}, ignoreInvalidHandle(err)
}

func (c *connection) getQueryID(_ context.Context, r *tcli.TGetQueryIdReq) (apache.TStruct, error) {
	o, err := c.findOperation(r.OperationHandle)
	if err != nil {
		return nil, err
	}
	return &tcli.TGetQueryIdResp{QueryId: o.Handle().String()}, nil
}
