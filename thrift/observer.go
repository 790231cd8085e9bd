package thrift

import (
	"context"

	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// Observer reads an operation's progress and log over a connection of its own, so it works while a Fetch waits.
// One goroutine at a time may use it, which need not be the operation's.
type Observer struct {
	// operation is the same one, on the second connection.
	operation Operation
	closeConn func(context.Context) error
}

// Progress says how far a statement has come.
type Progress struct {
	// Fraction runs from 0 to 1. It stays 0 for a statement that has no end.
	Fraction float64
	Summary  string
}

// Observe opens a second connection as the same user. Like Cancel, it may be called from anywhere.
func (o *Operation) Observe(ctx context.Context) (*Observer, error) {
	conn, closeConn, err := o.client.dialAgain(ctx)
	if err != nil {
		return nil, err
	}
	second := &Client{rpc: tcli.NewTCLIServiceClient(conn)}
	return &Observer{operation: Operation{client: second, handle: o.handle}, closeConn: closeConn}, nil
}

// Progress returns the server's report. ok is false if it has nothing new.
// The server may hold the call for a moment, until the statement can be fetched.
func (o *Observer) Progress(ctx context.Context) (_ Progress, ok bool, _ error) {
	request := &tcli.TGetOperationStatusReq{OperationHandle: o.operation.handle, GetProgressUpdate: new(true)}
	status, err := checked(o.operation.client.rpc.GetOperationStatus(ctx, request))
	if err != nil || status.ProgressUpdateResponse == nil {
		return Progress{}, false, err
	}
	update := status.ProgressUpdateResponse
	return Progress{Fraction: update.ProgressedPercentage, Summary: update.FooterSummary}, true, nil
}

// Log is [Operation.Log]. Each line goes to whichever of the two asks first.
func (o *Observer) Log(ctx context.Context) ([]string, error) { return o.operation.Log(ctx) }

// Close drops the second connection. The operation goes on.
func (o *Observer) Close(ctx context.Context) error { return o.closeConn(ctx) }
