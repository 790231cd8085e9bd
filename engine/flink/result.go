package flink

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/cells"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
)

// jobStartTime is ample for a job to start on a task manager that is running.
const jobStartTime = 3 * time.Second

// noLimit is the rowsLeft of a result that is read to its end.
const noLimit = -1

// changeKinds has the gateway's names for the kinds of row.
var changeKinds = map[string]engine.Change{
	"INSERT":        engine.Insert,
	"UPDATE_BEFORE": engine.UpdateBefore,
	"UPDATE_AFTER":  engine.UpdateAfter,
	"DELETE":        engine.Delete,
}

// result is the rows of an operation. It keeps no row that it has handed over.
type result struct {
	session   *session
	operation *operation
	// job is the ID of the job that closing the operation ends. Only a query has one.
	job         string
	submittedAt time.Time
	info        engine.ResultInfo
	columns     []cells.Member
	layout      cells.Layout

	// unread is the first page, until Next has taken it.
	unread *page
	// rowsLeft counts down to the query's LIMIT, or is noLimit.
	rowsLeft int64

	gotRows     bool
	gotLastPage bool
	gatewayLost bool
	closed      bool
}

// newResult returns the result of an operation, and notes a query's job as running. Its info is not filled in yet.
func newResult(s *session, o *operation, first *page) *result {
	r := &result{session: s, operation: o, unread: first, rowsLeft: noLimit, submittedAt: time.Now()}
	if first.IsQueryResult {
		r.job = first.JobID
		s.addJob(r.job)
	}
	return r
}

func (r *result) Info() engine.ResultInfo { return r.info }

// describeColumns takes the result's schema from its first page.
func (r *result) describeColumns(first *page) error {
	var columns []struct {
		Name string      `json:"name"`
		Type logicalType `json:"logicalType"`
	}
	if err := json.Unmarshal(first.Results.Columns, &columns, cells.Lenient); err != nil {
		return engine.Errorf(engine.Internal, "Flink's description of the columns cannot be read: %w", err)
	}
	format := r.operation.format
	for _, column := range columns {
		cellType := column.Type.cellType(format, false)
		if format == plainRows && cellType.IsNested() && column.Type.holdsText() {
			cellType = cells.Type{Kind: cells.String}
			r.operation.log(fmt.Sprintf("The column %s is Flink's own text and no JSON. Flink has no JSON "+
				"for a result with a VARIANT, a RAW, or a MAP or MULTISET whose keys are not strings.", column.Name))
		}
		r.columns = append(r.columns, cells.Member{Name: column.Name, Type: cellType})
	}
	r.layout = cells.NewLayout(r.columns)
	r.info.Schema = r.layout.Schema
	return nil
}

// Next returns the rows of the next page that has any.
func (r *result) Next(ctx context.Context) (engine.Batch, error) {
	if r.rowsLeft == 0 {
		return engine.Batch{}, io.EOF
	}
	p, err := r.nextPageWithRows(ctx)
	if err != nil {
		return engine.Batch{}, err
	}
	return r.batchOf(p)
}

// nextPageWithRows returns the next page that is not empty, or io.EOF.
// It polls at once, and waits only between polls that found nothing.
func (r *result) nextPageWithRows(ctx context.Context) (*page, error) {
	if r.gotLastPage {
		return nil, io.EOF
	}
	idleSince := time.Now()
	for {
		p, err := r.nextPage(ctx)
		if err != nil {
			return nil, err
		}
		r.gotLastPage = p.isLast()
		if len(p.Results.Data) > 0 {
			r.gotRows = true
			return p, nil
		}
		if r.gotLastPage {
			return nil, io.EOF
		}
		if err := waitToPoll(ctx, idleSince); err != nil {
			return nil, err
		}
	}
}

// nextPage returns the unread page or fetches one. If the gateway is lost, it warns the user about the job.
func (r *result) nextPage(ctx context.Context) (*page, error) {
	if p := r.unread; p != nil {
		r.unread = nil
		return p, nil
	}
	p, err := r.operation.nextPage(ctx)
	if err == nil {
		return p, nil
	}
	r.gatewayLost = pool.IsConnectionError(err)
	if r.gatewayLost && r.job != "" {
		r.operation.log("The job " + r.job + " may outlive its gateway, unless another in the pool can stop it.")
	}
	return nil, err
}

// batchOf converts a page's rows, as far as they are within the query's LIMIT.
func (r *result) batchOf(p *page) (engine.Batch, error) {
	if r.rowsLeft != noLimit {
		count := min(int64(len(p.Results.Data)), r.rowsLeft)
		p.Results.Data = p.Results.Data[:count]
		r.rowsLeft -= count
	}
	changes, err := r.changesOf(p)
	if err != nil {
		return engine.Batch{}, err
	}
	rows := p.rows()
	if r.operation.format == plainRows {
		if err := nestedValuesToJSON(rows, r.columns); err != nil {
			return engine.Batch{}, err
		}
	}
	batch, err := r.layout.Batch(rows)
	if err != nil {
		return engine.Batch{}, err
	}
	return engine.Batch{Rows: batch, Changes: changes}, nil
}

// changesOf returns the kind of each row of a changelog. For any other result it checks that all are inserts.
func (r *result) changesOf(p *page) ([]engine.Change, error) {
	var changes []engine.Change
	for _, row := range p.Results.Data {
		change, isKnown := changeKinds[row.Kind]
		isExpected := isKnown && (r.info.Changelog || change == engine.Insert)
		if !isExpected {
			return nil, engine.Errorf(engine.Internal,
				"Flink sent a row of the kind %s, which its plan did not announce", row.Kind)
		}
		if r.info.Changelog {
			changes = append(changes, change)
		}
	}
	return changes, nil
}

// Close closes the operation, which cancels a query's job.
func (r *result) Close(ctx context.Context) error {
	if r.closed {
		return nil
	}
	r.closed = true
	r.awaitJobStart(ctx)
	ctx, cancel := pool.CleanupContext(ctx)
	defer cancel()
	err := r.operation.close(ctx)
	if err == nil || r.gotLastPage {
		r.session.removeJob(r.job)
	}
	return err
}

// awaitJobStart waits for a sign that the job's tasks are running, or until they most likely are. In Flink 2.2,
// cancelling a query while its sink task initialises is a fatal error of the whole task manager.
func (r *result) awaitJobStart(ctx context.Context) {
	if r.job == "" || r.gotRows || r.gatewayLost {
		return
	}
	ctx, cancel := context.WithDeadline(ctx, r.submittedAt.Add(jobStartTime))
	defer cancel()
	_, _ = r.nextPageWithRows(ctx) // A failure is such a sign too.
}
