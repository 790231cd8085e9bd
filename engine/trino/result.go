package trino

import (
	"context"
	"io"
	"net/http"
	"sync"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/cells"
	"github.com/tailgate-sql/tailgate/engine/internal/rest"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/internal/flow/panics"
)

// result is the rows of a query. It asks for a page only when Next is called.
// Its one goroutine sends heartbeats, and Close stops that and waits for it.
type result struct {
	layout         cells.Layout
	stopHeartbeats context.CancelFunc
	heartbeats     sync.WaitGroup

	// mu is held throughout Next, during which no heartbeat is needed.
	mu    sync.Mutex
	query *query
	// polled means that a page has been asked for since the last tick of the heartbeat.
	polled bool
}

// newResult returns the result of a query whose latest page has its columns.
func newResult(q *query) (engine.Result, error) {
	columns, err := readColumns(q.last.Columns, q.zone)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	r := &result{layout: cells.NewLayout(columns), stopHeartbeats: cancel, query: q}
	// It ticks twice in each interval, since the tick after a poll is skipped.
	heartbeat := panics.Logged(q.session.Logger, func() { r.heartbeat(ctx) })
	r.heartbeats.Go(func() { await.Every(ctx, q.session.Heartbeat/2, heartbeat) })
	return r, nil
}

// heartbeat asks for the last page again if none has been asked for lately.
// Trino would otherwise abandon the query of a client that pauses.
func (r *result) heartbeat(ctx context.Context) {
	if !r.mu.TryLock() {
		return
	}
	q := r.query
	request := rest.Request{Method: http.MethodGet, URL: q.lastURL, Header: q.header}
	isNeeded := !r.polled && !q.isOver()
	r.polled = isNeeded // A heartbeat is a poll too.
	r.mu.Unlock()

	if isNeeded {
		_, _ = q.session.Client.Do(ctx, request) // Next finds out for itself.
	}
}

func (r *result) Info() engine.ResultInfo { return engine.ResultInfo{Schema: r.layout.Schema} }

// Next returns the rows of the next page that has any.
func (r *result) Next(ctx context.Context) (engine.Batch, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	q := r.query
	for len(q.last.Data) == 0 {
		if q.isOver() {
			return engine.Batch{}, io.EOF
		}
		r.polled = true
		if err := q.advance(ctx); err != nil {
			return engine.Batch{}, err
		}
	}
	rows, err := r.layout.Batch(q.last.Data)
	q.last.Data = nil
	return engine.Batch{Rows: rows}, err
}

// Close cancels the query, unless that is over.
func (r *result) Close(ctx context.Context) error {
	r.stopHeartbeats()
	r.heartbeats.Wait()
	err := r.query.cancel(ctx)
	r.query.nextURL = ""
	return err
}
