package hive

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/util"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

const (
	// pageBytes is a quarter of what the gateway reads ahead, so the next page is fetched while the client reads this one.
	pageBytes = 1 << 20
	// The first page is small, since nothing is known of the size of a row. The largest is the most that Hive allows by default.
	firstPageRows, maxPageRows = 100, 10_000
	logInterval                = time.Second
)

type result struct {
	*operation
	schema   *arrow.Schema
	pageRows int64
	loggedAt time.Time
	// withDecimals are the columns of JSON that may have exponents.
	withDecimals []int
}

func newResult(ctx context.Context, o *operation) (*result, error) {
	metadata, err := call(ctx, o.link, (*client).GetResultSetMetadata, &tcli.TGetResultSetMetadataReq{OperationHandle: o.handle})
	if err != nil {
		return nil, err
	}
	return &result{operation: o, schema: readSchema(metadata.Schema), pageRows: firstPageRows, loggedAt: time.Now()}, nil
}

func (r *result) Info() engine.ResultInfo { return engine.ResultInfo{Schema: r.schema} }

func (r *result) Next(ctx context.Context) (engine.Batch, error) {
	rows, err := r.nextPage(ctx)
	if !pool.IsLoss(err) && time.Since(r.loggedAt) >= logInterval {
		r.forwardLog(ctx)
		r.loggedAt = time.Now()
	}
	return engine.Batch{Rows: rows}, err
}

func (r *result) nextPage(ctx context.Context) (arrow.RecordBatch, error) {
	for idleSince := time.Now(); ; {
		page, err := call(ctx, r.link, (*client).FetchResults, &tcli.TFetchResultsReq{OperationHandle: r.handle, MaxRows: r.pageRows})
		if err != nil && !errors.Is(err, errFetchTimeout) {
			return nil, err
		}
		if err == nil {
			r.expandDecimals(page.Results)
			rows, err := readRows(r.schema, page.Results)
			switch {
			case err != nil:
				return nil, err
			case rows != nil:
				r.pageRows = min(max(pageBytes*rows.NumRows()/max(util.TotalRecordSize(rows), 1), 1), maxPageRows)
				return rows, nil
			// Servers say false with rows still to come, so the flag counts only on an empty page.
			case !page.GetHasMoreRows():
				return nil, io.EOF
			}
		}
		if err := await.NextPoll(ctx, idleSince, longestPollGap); err != nil {
			return nil, err
		}
	}
}

func (r *result) expandDecimals(page *tcli.TRowSet) {
	for _, c := range r.withDecimals {
		if page != nil && c < len(page.Columns) && page.Columns[c].StringVal != nil {
			for i, json := range page.Columns[c].StringVal.Values {
				page.Columns[c].StringVal.Values[i] = withoutExponents(json)
			}
		}
	}
}

// Close also ends a fetch that is still waiting on the server.
func (r *result) Close(ctx context.Context) error { return r.close(ctx) }
