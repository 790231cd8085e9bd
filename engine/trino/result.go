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
)

// result asks for a page only when Next is called.
type result struct {
	layout      cells.Layout
	stopBeating context.CancelFunc
	beating     sync.WaitGroup

	// mu is held throughout Next, during which no heartbeat is needed.
	mu    sync.Mutex
	query *query
	// polled means that a page has been asked for since the last heartbeat.
	polled bool
}

func newResult(q *query) (*result, error) {
	columns, err := readColumns(q.last.Columns, q.zone)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	r := &result{layout: cells.NewLayout(columns), stopBeating: cancel, query: q}
	// Half the interval, since a beat is skipped after a poll.
	r.beating.Go(func() { await.Every(ctx, q.link.Heartbeat/2, func() { r.beat(ctx) }) })
	return r, nil
}

// beat asks for the last page again, or Trino would abandon the query of a client that pauses.
func (r *result) beat(ctx context.Context) {
	if !r.mu.TryLock() {
		return
	}
	q, url, needed := r.query, r.query.lastURL, !r.polled && r.query.nextURL != ""
	r.polled = needed
	r.mu.Unlock()
	if needed {
		_, _ = q.link.client.Once(ctx, rest.Request{Method: http.MethodGet, URL: url, Header: q.header}) // Next finds out for itself.
	}
}

func (r *result) Info() engine.ResultInfo { return engine.ResultInfo{Schema: r.layout.Schema} }

func (r *result) Next(ctx context.Context) (engine.Batch, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	q := r.query
	for len(q.last.Data) == 0 {
		if q.nextURL == "" {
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

func (r *result) Close(ctx context.Context) error {
	r.stopBeating()
	r.beating.Wait()
	err := r.query.cancel(ctx)
	r.query.nextURL = ""
	return err
}
