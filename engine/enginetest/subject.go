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
	"github.com/tailgate-sql/tailgate/internal/testing/arrowcheck"
)

var errHung = fmt.Errorf("did not return within %s", stopTimeout)

// subject is what a check works on: an open session, and the results that the suite has to close.
type subject struct {
	Fixture
	engine  engine.Engine
	session engine.Session
	results []engine.Result
	// memory is nil without Fixture.CheckMemory.
	memory *arrowcheck.Tracker
}

func request(sql string) engine.Request {
	return engine.Request{SQL: sql, Log: func(string) {}, Progress: func(engine.Progress) {}}
}

// execute starts a statement, whose result the suite closes later. An empty one skips the check.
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
	return promptly("Close", func() error {
		var problems []error
		for _, result := range s.results {
			problems = append(problems, result.Close(ctx))
		}
		problems = append(problems, s.session.Close(ctx))
		return errors.Join(problems...)
	})
}

// promptly runs a call that must return within stopTimeout. It abandons one that hangs, so that the test fails
// with a reason.
func promptly(what string, call func() error) error {
	returned := make(chan error, 1)
	go func() { returned <- call() }()
	select {
	case err := <-returned:
		return err
	case <-time.After(stopTimeout):
		return fmt.Errorf("%s %w", what, errHung)
	}
}

// violation is a broken rule, as opposed to an error that the engine returned.
type violation string

func (v violation) Error() string { return string(v) }

// isEngineFailure reports whether err is an error that the engine returned, and so neither nil nor a violation.
func isEngineFailure(err error) bool {
	_, isViolation := errors.AsType[violation](err)
	return err != nil && !isViolation
}

// next calls Next and checks the rules for a batch. The caller releases the batch.
func (s *subject) next(ctx context.Context, result engine.Result) (arrow.RecordBatch, error) {
	batch, err := result.Next(ctx)
	if err != nil {
		return nil, err
	}
	if err := checkBatch(batch, result.Info()); err != nil {
		return nil, err
	}
	if s.memory != nil {
		s.memory.Watch(batch.Rows)
	}
	return batch.Rows, nil
}

func checkBatch(batch engine.Batch, info engine.ResultInfo) error {
	rows := batch.Rows
	switch {
	case rows == nil || rows.NumRows() == 0:
		return violation("Next returned an empty batch")
	case arrowcheck.IsFreed(rows):
		return violation("Next returned a batch that was already released")
	case !rows.Schema().Equal(info.Schema):
		return violation(fmt.Sprintf("a batch has the schema %v, but the result has %v", rows.Schema(), info.Schema))
	case info.Changelog && int64(len(batch.Changes)) != rows.NumRows(), !info.Changelog && batch.Changes != nil:
		return violation("Changes must have one entry per row in a changelog, and be nil otherwise")
	}
	return nil
}

// drain returns the batches before the end or the error. The caller releases them.
func (s *subject) drain(ctx context.Context, result engine.Result) ([]arrow.RecordBatch, error) {
	var batches []arrow.RecordBatch
	for {
		batch, err := s.next(ctx, result)
		if eof.Is(err) {
			return batches, nil
		}
		if err != nil {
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

// finishCount reads the rest of the result of Count(n), and checks its rows with those that were already read.
// It closes the result first, since batches must outlive their result. It releases all of them.
func (s *subject) finishCount(ctx context.Context, result engine.Result, n int, already ...arrow.RecordBatch) error {
	if info := result.Info(); info.Schema == nil || info.Schema.NumFields() != 1 || info.Unbounded {
		return fmt.Errorf("Count(%d) needs a bounded result with one column, and has %+v", n, info)
	}
	batches, err := s.drain(ctx, result)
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

// count runs Count(n) and checks its rows.
func (s *subject) count(ctx context.Context, n int) error {
	result, err := s.execute(ctx, s.Count(n))
	if err != nil {
		return err
	}
	return s.finishCount(ctx, result, n)
}

// stillWorks checks that the session can run another query.
func (s *subject) stillWorks(ctx context.Context) error {
	if err := s.count(ctx, 3); err != nil {
		return fmt.Errorf("the session is unusable afterwards: %w", err)
	}
	return nil
}
