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

// startTime is ample for a job to start on a task manager that is running.
const startTime = 3 * time.Second

var changes = map[string]engine.Change{
	"INSERT": engine.Insert, "UPDATE_BEFORE": engine.UpdateBefore, "UPDATE_AFTER": engine.UpdateAfter, "DELETE": engine.Delete,
}

// result keeps no row that it has handed over.
type result struct {
	link      *link
	operation *operation
	// job is empty unless closing the operation ends a job.
	job     string
	info    engine.ResultInfo
	columns []cells.Member
	layout  cells.Layout

	unread *page
	// left counts down to the query's LIMIT, or is noLimit.
	left      int64
	submitted time.Time
	// started means that a row has come.
	started, ended, lost, closed bool
}

func (r *result) Info() engine.ResultInfo { return r.info }

func (r *result) learnColumns(first *page) error {
	var columns []struct {
		Name string      `json:"name"`
		Type logicalType `json:"logicalType"`
	}
	if err := json.Unmarshal(first.Results.Columns, &columns, cells.Lenient); err != nil {
		return engine.Errorf(engine.Internal, "Flink's description of the columns cannot be read: %w", err)
	}
	plain := r.operation.format == plainRows
	for _, column := range columns {
		t := column.Type.cellType(plain, false)
		if plain && t.IsNested() && column.Type.holdsText() {
			t = cells.Type{Kind: cells.String}
			r.operation.log(fmt.Sprintf("The column %s is Flink's own text and no JSON. Flink has no JSON for a result with a VARIANT, "+
				"a RAW, or a MAP or MULTISET whose keys are not strings.", column.Name))
		}
		r.columns = append(r.columns, cells.Member{Name: column.Name, Type: t})
	}
	r.layout = cells.NewLayout(r.columns)
	r.info.Schema = r.layout.Schema
	return nil
}

func (r *result) Next(ctx context.Context) (engine.Batch, error) {
	if r.left == 0 {
		return engine.Batch{}, io.EOF
	}
	p, err := r.nextRows(ctx)
	if err != nil {
		return engine.Batch{}, err
	}
	return r.batchOf(p)
}

// nextRows polls at once, and waits only between polls that found nothing.
func (r *result) nextRows(ctx context.Context) (p *page, err error) {
	for idleSince := time.Now(); !r.ended; {
		if p, r.unread = r.unread, nil; p == nil {
			if p, err = r.operation.nextPage(ctx); err != nil {
				return nil, r.explainLoss(err)
			}
		}
		if r.ended = p.isLast(); len(p.Results.Data) > 0 {
			r.started = true
			return p, nil
		} else if r.ended {
			break
		}
		if err := nextPoll(ctx, idleSince); err != nil {
			return nil, err
		}
	}
	return nil, io.EOF
}

func (r *result) explainLoss(err error) error {
	if r.lost = pool.IsLoss(err); r.lost && r.job != "" {
		r.operation.log("The job " + r.job + " may outlive its gateway, unless another in the pool can stop it.")
	}
	return err
}

func (r *result) batchOf(p *page) (batch engine.Batch, err error) {
	for _, row := range p.Results.Data {
		change, known := changes[row.Kind]
		if !known || !r.info.Changelog && change != engine.Insert {
			return engine.Batch{}, engine.Errorf(engine.Internal, "Flink sent a row of the kind %s, which its plan did not announce", row.Kind)
		}
		if r.info.Changelog {
			batch.Changes = append(batch.Changes, change)
		}
	}
	rows := p.rows()
	if r.left != noLimit {
		rows = rows[:min(int64(len(rows)), r.left)]
		r.left -= int64(len(rows))
	}
	if r.operation.format == plainRows {
		if err := unfoldRows(rows, r.columns); err != nil {
			return engine.Batch{}, err
		}
	}
	batch.Rows, err = r.layout.Batch(rows)
	return batch, err
}

// awaitStart waits for a sign that the job's tasks are running, or until they most likely are. In Flink 2.2,
// cancelling a query while its sink task initialises is a fatal error of the whole task manager.
func (r *result) awaitStart(ctx context.Context) {
	if r.job == "" || r.started || r.lost {
		return
	}
	ctx, cancel := context.WithDeadline(ctx, r.submitted.Add(startTime))
	defer cancel()
	_, _ = r.nextRows(ctx) // A failure is such a sign too.
}

func (r *result) Close(ctx context.Context) (err error) {
	if r.closed {
		return nil
	}
	r.closed = true
	r.awaitStart(ctx)
	ctx, cancel := pool.LastChance(ctx)
	defer cancel()
	if err = r.operation.close(ctx); err == nil || r.ended {
		r.link.setRunning(r.job, false)
	}
	return err
}
