package enginetest

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/flow/eof"
)

var errHung = fmt.Errorf("did not return within %s", promptly)

// subject is an open session, and the results that the suite has to close.
type subject struct {
	Fixture
	engine  engine.Engine
	session engine.Session
	results []engine.Result
}

func request(sql string) engine.Request {
	return engine.Request{SQL: sql, Log: func(string) {}, Progress: func(engine.Progress) {}}
}

func (s *subject) execute(ctx context.Context, sql string) (engine.Result, error) {
	if sql == "" {
		return nil, errNotOffered
	}
	result, err := s.session.Execute(ctx, request(sql))
	if err != nil {
		return nil, fmt.Errorf("Execute(%q): %w", sql, err)
	}
	s.results = append(s.results, result)
	return result, nil
}

func (s *subject) close(ctx context.Context) error {
	return within("Close", func() error {
		var problems []error
		for _, result := range s.results {
			problems = append(problems, result.Close(ctx))
		}
		return errors.Join(errors.Join(problems...), s.session.Close(ctx))
	})
}

// within abandons a call that hangs, so that the test fails with a reason.
func within(what string, call func() error) error {
	returned := make(chan error, 1)
	go func() { returned <- call() }()
	select {
	case err := <-returned:
		return err
	case <-time.After(promptly):
		return fmt.Errorf("%s %w", what, errHung)
	}
}

// violation is a broken rule, as opposed to an error that the engine returned.
type violation string

func (v violation) Error() string { return string(v) }

// next is Next with the rules for a batch checked.
func next(ctx context.Context, result engine.Result) (arrow.RecordBatch, error) {
	batch, err := result.Next(ctx)
	info := result.Info()
	switch {
	case err != nil:
		return nil, err
	case batch.Rows == nil || batch.Rows.NumRows() == 0:
		return nil, violation("Next returned an empty batch")
	case !batch.Rows.Schema().Equal(info.Schema):
		return nil, violation(fmt.Sprintf("a batch has the schema %v, but the result has %v", batch.Rows.Schema(), info.Schema))
	case info.Changelog && int64(len(batch.Changes)) != batch.Rows.NumRows(), !info.Changelog && batch.Changes != nil:
		return nil, violation("Changes must have one entry per row in a changelog, and be nil otherwise")
	}
	return batch.Rows, nil
}

// drain returns the batches before the end or the error. The caller releases them.
func drain(ctx context.Context, result engine.Result) ([]arrow.RecordBatch, error) {
	var batches []arrow.RecordBatch
	for {
		batch, err := next(ctx, result)
		if eof.Is(err) {
			return batches, nil
		} else if err != nil {
			return batches, err
		}
		batches = append(batches, batch)
	}
}

func release(batches []arrow.RecordBatch) {
	for _, batch := range batches {
		batch.Release()
	}
}

// finishCount reads the rest of Count(n), closes it, and only then looks at the batches, which the caller owns.
func finishCount(ctx context.Context, result engine.Result, n int, already ...arrow.RecordBatch) error {
	if info := result.Info(); info.Schema == nil || info.Schema.NumFields() != 1 || info.Unbounded {
		return fmt.Errorf("Count(%d) needs a bounded result with one column, and has %+v", n, info)
	}
	batches, err := drain(ctx, result)
	batches = append(batches, already...)
	defer release(batches)
	if err := errors.Join(err, result.Close(ctx)); err != nil {
		return err
	}
	seen := map[int]bool{}
	for _, batch := range batches {
		for i := range int(batch.NumRows()) {
			text := batch.Column(0).ValueStr(i)
			value, err := strconv.Atoi(text)
			if err != nil || value < 1 || value > n || seen[value] {
				return fmt.Errorf("Count(%d) gave %q, which is out of range or repeated", n, text)
			}
			seen[value] = true
		}
	}
	if len(seen) != n {
		return fmt.Errorf("Count(%d) gave %d rows", n, len(seen))
	}
	return nil
}

func (s *subject) count(ctx context.Context, n int) error {
	result, err := s.execute(ctx, s.Count(n))
	if err != nil {
		return err
	}
	return finishCount(ctx, result, n)
}

func (s *subject) stillWorks(ctx context.Context) error {
	if err := s.count(ctx, 3); err != nil {
		return fmt.Errorf("the session is unusable afterwards: %w", err)
	}
	return nil
}
