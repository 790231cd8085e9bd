package worker

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/worker/link"
)

// maxBatchBytes bounds what a worker can make the server allocate at once. It is above the gateway's limit for a row.
const maxBatchBytes = 512 << 20

// result is the proxy of a statement's result. The worker sends its batches ahead, as far as link.Window allows,
// unless the result is OnDemand.
type result struct {
	call    *call
	request engine.Request
	// stopWatching ends the watch on the context of Execute.
	stopWatching func() bool

	// These belong to the receiving goroutine. info is set before started closes.
	info    engine.ResultInfo
	started chan struct{}
	reader  link.RowReader
	meters  []*engine.Meter
	// batches closes when the call is done. It has room for a whole window, and for an error after that.
	batches    chan delivery
	isRejected bool

	// These belong to the caller. taken is the cost of the batches that the worker has not had its credit for.
	taken    int64
	isClosed bool
}

// delivery is a batch with its part of the window, or the error of decoding it.
type delivery struct {
	batch engine.Batch
	cost  int64
	err   error
}

func newResult(c *call, request engine.Request) *result {
	return &result{
		call:    c,
		request: request,
		started: make(chan struct{}),
		batches: make(chan delivery, link.MaxBatches+1),
	}
}

// handle acts on one of the worker's messages about the statement.
func (r *result) handle(message link.Message) error {
	switch body := message.Body.(type) {
	case link.Started:
		return r.start(body, message.PayloadSize > 0)
	case link.Rows:
		return r.deliver(body, message.PayloadSize)
	case link.Log:
		r.request.Log(body.Line)
	case engine.Progress:
		r.request.Progress(body)
	case link.Meters:
		r.setMeters(body.Readings)
	default:
		return fmt.Errorf("a statement has no message of the type %T", body)
	}
	return nil
}

func (r *result) start(started link.Started, hasSchema bool) (err error) {
	r.info = engine.ResultInfo{
		Unbounded:    started.Unbounded,
		Changelog:    started.Changelog,
		OnDemand:     started.OnDemand,
		RowsAffected: started.RowsAffected,
	}
	if hasSchema {
		r.reader, err = link.NewRowReader(r.call.process.link.Payload())
		if err != nil {
			return err
		}
		r.info.Schema = r.reader.Schema()
	}
	close(r.started)
	return nil
}

// deliver decodes a batch straight from the socket. One that cannot be decoded fails only its own result.
func (r *result) deliver(rows link.Rows, payloadSize int64) error {
	if r.isRejected {
		return nil
	}
	next := delivery{batch: engine.Batch{Changes: rows.Changes}, cost: link.Cost(payloadSize)}
	next.batch.Rows, next.err = r.decode(payloadSize)
	// A batch that breaks off is the doing of a process that has ended, which is the better error.
	if errors.Is(next.err, io.ErrUnexpectedEOF) {
		return next.err
	}
	r.isRejected = next.err != nil
	select {
	case r.batches <- next:
		return nil
	default:
		return errors.New("a result has overrun its window")
	}
}

func (r *result) decode(payloadSize int64) (arrow.RecordBatch, error) {
	if payloadSize > maxBatchBytes {
		return nil, engine.Errorf(engine.Exhausted, "Some rows of the result take %d bytes together, "+
			"and the server takes at most %d at once from a worker process", payloadSize, maxBatchBytes)
	}
	rows, err := r.reader.Read()
	if err != nil {
		return nil, err
	}
	rows.Retain()
	return rows, nil
}

func (r *result) setMeters(readings []link.Reading) {
	for i, reading := range readings {
		if i == len(r.meters) {
			r.meters = append(r.meters, r.request.Meter(reading.Stream))
		}
		r.meters[i].Rows.Store(reading.Rows)
		r.meters[i].Skipped.Store(reading.Skipped)
		r.meters[i].Late.Store(reading.Late)
		r.meters[i].Lag.Store(reading.Lag)
	}
}

// finish is called when no more messages will come.
func (r *result) finish() {
	if r.reader != nil {
		r.reader.Release()
	}
	close(r.batches)
}

// awaitStart reports whether the statement has a result. If not, the call is done.
func (r *result) awaitStart() bool {
	select {
	case <-r.started:
		return true
	case <-r.call.done:
	}
	select {
	case <-r.started:
		return true
	default:
		return false
	}
}

func (r *result) Info() engine.ResultInfo { return r.info }

// Next returns the batches that have arrived before it returns the error that came after them.
func (r *result) Next(ctx context.Context) (engine.Batch, error) {
	if ctx.Err() != nil {
		return engine.Batch{}, context.Cause(ctx)
	}
	if r.info.OnDemand {
		r.sendCredit(link.Demand)
	}
	select {
	case next, ok := <-r.batches:
		if !ok {
			return engine.Batch{}, r.end()
		}
		if !r.info.OnDemand {
			r.giveCredit(next.cost)
		}
		return next.batch, next.err
	case <-ctx.Done():
		return engine.Batch{}, context.Cause(ctx)
	}
}

// end returns io.EOF, or why the result has no more rows.
func (r *result) end() error {
	if r.call.isLost && r.info.Schema != nil {
		return r.call.explainLoss("The result is incomplete")
	}
	if err := r.call.outcome.Error; err != nil {
		return err
	}
	return io.EOF
}

// giveCredit lets the worker send more, once that is worth a message.
func (r *result) giveCredit(cost int64) {
	r.taken += cost
	if r.taken >= link.Window/2 {
		r.sendCredit(r.taken)
		r.taken = 0
	}
}

func (r *result) sendCredit(bytes int64) {
	_ = r.call.process.link.Send(r.call.id, link.Credit{Bytes: bytes}) // A broken link ends the call.
}

// Close waits until the worker has closed the result, or has been ended for not doing so. That is bounded by the stop
// timeout and not by the context, since work that still runs must keep its places in the gateway.
func (r *result) Close(context.Context) error {
	if r.isClosed {
		return nil
	}
	r.isClosed = true
	r.stopWatching()
	r.call.startStopClock()
	r.call.cancel()
	for unread := range r.batches {
		if unread.err == nil {
			unread.batch.Rows.Release()
		}
	}
	if err := r.call.outcome.CloseError; err != nil {
		return err
	}
	return nil
}
