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
	// pageBytes is the size that pages aim at. It is a quarter of what the gateway reads ahead,
	// so the next page is fetched while the client reads this one.
	pageBytes = 1 << 20
	// firstPageRows is small, since nothing is known yet of the size of a row.
	firstPageRows = 100
	// maxPageRows is the most that Hive allows by default.
	maxPageRows = 10_000
	// logInterval is how often the server's log is fetched between pages.
	logInterval = time.Second
)

// result is the rows of an operation that has finished.
type result struct {
	operation *operation
	schema    *arrow.Schema
	// pageRows is how many rows the next fetch asks for.
	pageRows     int64
	logFetchedAt time.Time
	// decimalJSONColumns are the indexes of the columns of JSON with decimals in it, which may have exponents.
	decimalJSONColumns []int
}

// newResult asks the server for the operation's schema.
func newResult(ctx context.Context, o *operation) (*result, error) {
	request := &tcli.TGetResultSetMetadataReq{OperationHandle: o.handle}
	metadata, err := call(ctx, o.session, (*client).GetResultSetMetadata, request)
	if err != nil {
		return nil, err
	}
	schema := readSchema(metadata.Schema)
	return &result{operation: o, schema: schema, pageRows: firstPageRows, logFetchedAt: time.Now()}, nil
}

func (r *result) Info() engine.ResultInfo { return engine.ResultInfo{Schema: r.schema} }

// Next returns the rows of the next page that has any, and passes on the server's log now and then.
func (r *result) Next(ctx context.Context) (engine.Batch, error) {
	rows, err := r.nextRows(ctx)
	if !pool.IsConnectionError(err) && time.Since(r.logFetchedAt) >= logInterval {
		r.operation.forwardLog(ctx)
		r.logFetchedAt = time.Now()
	}
	return engine.Batch{Rows: rows}, err
}

// nextRows fetches until there are rows, or the result ends with io.EOF.
func (r *result) nextRows(ctx context.Context) (arrow.RecordBatch, error) {
	idleSince := time.Now()
	for {
		rows, err := r.fetch(ctx)
		if !errors.Is(err, errNoRowsYet) {
			return rows, err
		}
		if err := await.NextPoll(ctx, idleSince, maxPollDelay); err != nil {
			return nil, err
		}
	}
}

// fetch asks for one page. If that has no rows it returns errNoRowsYet or io.EOF.
func (r *result) fetch(ctx context.Context) (arrow.RecordBatch, error) {
	request := &tcli.TFetchResultsReq{OperationHandle: r.operation.handle, MaxRows: r.pageRows}
	page, err := call(ctx, r.operation.session, (*client).FetchResults, request)
	if err != nil {
		return nil, err
	}
	r.expandDecimals(page.Results)
	rows, err := readRows(r.schema, page.Results)
	switch {
	case err != nil:
		return nil, err
	case rows != nil:
		r.pageRows = rowsPerPage(rows)
		return rows, nil
	case page.GetHasMoreRows():
		return nil, errNoRowsYet
	}
	// Servers also say false with rows still to come, so the flag counts only on an empty page.
	return nil, io.EOF
}

// rowsPerPage returns how many rows like these make a page of about pageBytes.
func rowsPerPage(rows arrow.RecordBatch) int64 {
	size := max(util.TotalRecordSize(rows), 1)
	count := pageBytes * rows.NumRows() / size
	return min(max(count, 1), maxPageRows)
}

// expandDecimals rewrites in place the numbers with exponents in the decimalJSONColumns.
func (r *result) expandDecimals(page *tcli.TRowSet) {
	for _, column := range r.decimalJSONColumns {
		values := stringColumn(page, column)
		for i, json := range values {
			values[i] = withoutExponents(json)
		}
	}
}

// Close closes the operation. That also ends a fetch that is still waiting on the server.
func (r *result) Close(ctx context.Context) error { return r.operation.close(ctx) }
