package hive

import (
	"cmp"
	"context"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/internal/wire"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

const (
	// Servers hold a status call while the statement runs, so this pause is for one that does not.
	longestPollGap = 100 * time.Millisecond
	logLines       = 1000
)

// operation is a statement or a catalog call on the server.
type operation struct {
	link    *link
	handle  *tcli.TOperationHandle
	request engine.Request
	// hasNoLog is set once the server has refused to give one, and over once there is nothing left to close.
	hasNoLog, over bool
}

type operationReply interface {
	reply
	GetOperationHandle() *tcli.TOperationHandle
}

// start returns once the operation has finished on the server. Its status is never asked for again.
func start[Q any, R operationReply](ctx context.Context, l *link, request engine.Request, send method[Q, R], message Q) (engine.Result, error) {
	if err := l.Check(ctx); err != nil {
		return nil, err
	}
	o, err := await.Detached(ctx, &l.work, pool.VerdictTime, func() (*operation, error) {
		answer, err := exchange(l, send, message)
		if err == nil && answer.GetOperationHandle() == nil {
			err = engine.Errorf(engine.Internal, "The backend gave no handle for the statement")
		}
		if err != nil {
			return nil, asLostSession(err)
		}
		return &operation{link: l, handle: answer.GetOperationHandle(), request: request}, nil
	}, func(late *operation) { _ = late.close(l.ctx) }) // Closing the session closes it otherwise.
	if err != nil {
		return nil, err
	}

	status, err := o.wait(ctx)
	if err == nil && (status.GetHasResultSet() || !status.IsSetHasResultSet() && o.handle.HasResultSet) {
		var r *result
		if r, err = newResult(ctx, o); err == nil {
			return r, nil
		}
	}
	if pool.IsLoss(err) {
		l.work.Go(func() { _ = o.close(l.ctx) }) // The link may outlive this call's connection.
		return nil, err
	}
	ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), pool.VerdictTime)
	defer cancel()
	if err != nil && ctx.Err() != nil {
		if status = o.cancel(ending); status != nil {
			err = nil
		}
	}
	// The outcome is known, and no later failure changes it.
	_, _ = await.Detached(ending, &l.work, 0, func() (any, error) { return nil, o.close(l.ctx) }, nil)
	if err != nil {
		return nil, err
	}
	return engine.NewUpdateResult(max(0, cmp.Or(status.GetNumModifiedRows(), int64(o.handle.GetModifiedRowCount())))), nil
}

func (o *operation) wait(ctx context.Context) (*tcli.TGetOperationStatusResp, error) {
	for started := time.Now(); ; {
		asked := time.Now()
		status, err := call(ctx, o.link, (*client).GetOperationStatus, &tcli.TGetOperationStatusReq{OperationHandle: o.handle, GetProgressUpdate: new(true)})
		if err != nil {
			return nil, err
		}
		if p := status.ProgressUpdateResponse; p != nil && p.Status != tcli.TJobExecutionStatus_NOT_AVAILABLE {
			o.request.Progress(engine.Progress{Fraction: p.ProgressedPercentage, Headers: p.HeaderNames, Rows: p.Rows, Summary: p.FooterSummary})
		}
		o.forwardLog(ctx)
		switch state := status.GetOperationState(); state {
		case tcli.TOperationState_FINISHED_STATE:
			return status, nil
		case tcli.TOperationState_INITIALIZED_STATE, tcli.TOperationState_PENDING_STATE, tcli.TOperationState_RUNNING_STATE:
		case tcli.TOperationState_CANCELED_STATE, tcli.TOperationState_CLOSED_STATE:
			return nil, engine.Errorf(engine.Cancelled, "The query was cancelled on its backend")
		case tcli.TOperationState_TIMEDOUT_STATE:
			return nil, engine.Errorf(engine.Timeout, "The query timed out on its backend")
		default:
			return nil, upstreamError(status.GetSqlState(), status.GetErrorCode(), cmp.Or(status.GetErrorMessage(), "The query ended in "+state.String()))
		}
		if time.Since(asked) < longestPollGap {
			if err := await.NextPoll(ctx, started, longestPollGap); err != nil {
				return nil, err
			}
		}
	}
}

// forwardLog never fails the statement. If the server is lost, the next call says so.
func (o *operation) forwardLog(ctx context.Context) {
	const maxCalls = 10
	for range maxCalls {
		if o.hasNoLog {
			return
		}
		page, err := call(ctx, o.link, (*client).FetchResults, &tcli.TFetchResultsReq{OperationHandle: o.handle, MaxRows: logLines, FetchType: wire.FetchTypeLog})
		if o.hasNoLog = err != nil; o.hasNoLog || page.Results == nil || len(page.Results.Columns) == 0 || page.Results.Columns[0].StringVal == nil {
			return
		}
		lines := page.Results.Columns[0].StringVal.Values
		for _, line := range lines {
			o.request.Log(line)
		}
		if len(lines) < logLines {
			return
		}
	}
}

// cancel returns the status of a statement that finished all the same, and otherwise nil.
func (o *operation) cancel(ctx context.Context) *tcli.TGetOperationStatusResp {
	// Hive refuses to cancel a statement that has finished.
	_, _ = call(ctx, o.link, (*client).CancelOperation, &tcli.TCancelOperationReq{OperationHandle: o.handle})
	status, _ := o.wait(ctx)
	return status
}

func (o *operation) close(ctx context.Context) error {
	if o.over {
		return nil
	}
	o.over = true
	defer o.link.dropSpares()
	_, err := call(ctx, o.link, (*client).CloseOperation, &tcli.TCloseOperationReq{OperationHandle: o.handle})
	return err
}
