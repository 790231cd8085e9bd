package enginetest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/tailgate-sql/tailgate/engine"
)

// manyRows is more than an engine is likely to give in one batch.
const manyRows = 50_000

// check tests one rule of the contract on a new session. It returns errNotOffered to be skipped.
type check func(context.Context, *subject) error

var checks = []struct {
	name  string
	check check
}{
	{"OneRow", func(ctx context.Context, s *subject) error { return s.count(ctx, 1) }},
	{"NoRows", func(ctx context.Context, s *subject) error { return s.count(ctx, 0) }},
	{"ManyRows", func(ctx context.Context, s *subject) error { return s.count(ctx, manyRows) }},
	{"Values", checkValues},
	{"Update", checkUpdate},
	{"InvalidStatement", checkInvalid},
	{"FailureAfterRows", checkFailureAfterRows},
	{"PausedReaderBesideAnother", checkTwoResults},
	{"ConcurrentStatements", checkConcurrency},
	{"CloseBeforeTheEnd", checkEarlyClose},
	{"CancelBlockedNext", checkCancelNext},
	{"CancelBlockedExecute", checkCancelExecute},
	{"Endless", checkEndless},
	{"Catalog", checkCatalog},
	{"Health", checkHealth},
}

func checkValues(ctx context.Context, s *subject) error {
	if len(s.Values) == 0 {
		return errNotOffered
	}
	for sql, wantJSON := range s.Values {
		result, err := s.execute(ctx, sql)
		if err != nil {
			return err
		}
		got, err := s.readValues(ctx, result)
		if err != nil {
			return fmt.Errorf("%s: %w", sql, err)
		}
		want, err := parseRows(wantJSON)
		if err != nil {
			return fmt.Errorf("%s: %w", sql, err)
		}
		if !reflect.DeepEqual(got, want) {
			return fmt.Errorf("%s:\n got %v\nwant %v", sql, got, want)
		}
	}
	return nil
}

// readValues returns all rows of a result as parseRows would, by way of Arrow's JSON.
func (s *subject) readValues(ctx context.Context, result engine.Result) ([]any, error) {
	batches, err := s.drain(ctx, result)
	defer release(batches)
	if err != nil {
		return nil, err
	}
	all := []any{}
	for _, batch := range batches {
		text, err := json.Marshal(batch)
		if err != nil {
			return nil, err
		}
		rows, err := parseRows(string(text))
		if err != nil {
			return nil, err
		}
		all = append(all, rows...)
	}
	return all, nil
}

// parseRows reads a JSON array. Numbers stay text, so that large ones compare exactly.
func parseRows(text string) (rows []any, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&rows)
	return rows, err
}

func checkUpdate(ctx context.Context, s *subject) error {
	result, err := s.execute(ctx, s.Update)
	if err != nil {
		return err
	}
	if info := result.Info(); info.Schema != nil || info.RowsAffected != s.UpdateCount {
		return fmt.Errorf("want no schema and %d rows affected, got %+v", s.UpdateCount, info)
	}
	return nil
}

func checkInvalid(ctx context.Context, s *subject) error {
	_, err := s.execute(ctx, s.Invalid)
	refusal, ok := errors.AsType[*engine.Error](err)
	if !ok || refusal.Class == engine.Internal || refusal.Message == "" {
		return fmt.Errorf("want an *engine.Error with a class and a message, got %q", fmt.Sprint(err))
	}
	return s.stillWorks(ctx)
}

func checkFailureAfterRows(ctx context.Context, s *subject) error {
	result, err := s.execute(ctx, s.FailsAfterRows)
	if err != nil {
		return err
	}
	batches, err := s.drain(ctx, result)
	defer release(batches)
	if !isEngineFailure(err) || len(batches) == 0 {
		return fmt.Errorf("want rows and then a failure, got %d batches and the error %q",
			len(batches), fmt.Sprint(err))
	}
	return errors.Join(result.Close(ctx), s.stillWorks(ctx))
}

func checkTwoResults(ctx context.Context, s *subject) error {
	paused, err := s.execute(ctx, s.Count(manyRows))
	if err != nil {
		return err
	}
	first, err := s.next(ctx, paused)
	if err != nil {
		return err
	}
	if err := s.count(ctx, manyRows-1); err != nil {
		first.Release()
		return fmt.Errorf("the second result: %w", err)
	}
	return s.finishCount(ctx, paused, manyRows, first)
}

func checkConcurrency(ctx context.Context, s *subject) error {
	var group errgroup.Group
	for i := range 4 {
		group.Go(func() error {
			rows := 1000 + i
			result, err := s.session.Execute(ctx, request(s.Count(rows)))
			if err != nil {
				return err
			}
			return errors.Join(s.finishCount(ctx, result, rows), result.Close(ctx))
		})
	}
	return group.Wait()
}

func checkEndless(ctx context.Context, s *subject) error {
	result, err := s.execute(ctx, s.Endless)
	if err != nil {
		return err
	}
	if !result.Info().Unbounded {
		return errors.New("an endless result must be marked Unbounded")
	}
	var batches []arrow.RecordBatch
	defer func() { release(batches) }()
	for range 3 {
		batch, err := s.next(ctx, result)
		if err != nil {
			return fmt.Errorf("an endless result gave: %w", err)
		}
		batches = append(batches, batch)
	}
	return s.stillWorks(ctx)
}

func checkHealth(ctx context.Context, s *subject) error {
	checker, ok := s.engine.(engine.HealthChecker)
	if !ok {
		return errNotOffered
	}
	return checker.CheckHealth(ctx)
}
