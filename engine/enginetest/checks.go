package enginetest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/tailgate-sql/tailgate/engine"
)

const (
	manyRows = 50_000
	// cancelAfter lets a call get to where it blocks. The check holds even if it has not.
	cancelAfter = 200 * time.Millisecond
)

var checks = []struct {
	name  string
	check func(context.Context, *subject) error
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
	for sql, want := range s.Values {
		result, err := s.execute(ctx, sql)
		if err != nil {
			return err
		}
		batches, err := drain(ctx, result)
		got := []any{}
		for _, batch := range batches {
			text, marshalErr := json.Marshal(batch)
			rows, parseErr := parseRows(string(text))
			got, err = append(got, rows...), errors.Join(err, marshalErr, parseErr)
		}
		release(batches)
		wanted, parseErr := parseRows(want)
		if err := errors.Join(err, parseErr); err != nil {
			return fmt.Errorf("%s: %w", sql, err)
		}
		if !reflect.DeepEqual(got, wanted) {
			return fmt.Errorf("%s:\n got %v\nwant %v", sql, got, wanted)
		}
	}
	return nil
}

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
	if known, ok := errors.AsType[*engine.Error](err); !ok || known.Class == engine.Internal || known.Message == "" {
		return fmt.Errorf("want an *engine.Error with a class and a message, got %q", fmt.Sprint(err))
	}
	return s.stillWorks(ctx)
}

func checkFailureAfterRows(ctx context.Context, s *subject) error {
	result, err := s.execute(ctx, s.FailsAfterRows)
	if err != nil {
		return err
	}
	batches, err := drain(ctx, result)
	defer release(batches)
	if _, broken := errors.AsType[violation](err); broken || err == nil || len(batches) == 0 {
		return fmt.Errorf("want rows and then a failure, got %d batches and the error %q", len(batches), fmt.Sprint(err))
	}
	return errors.Join(result.Close(ctx), s.stillWorks(ctx))
}

func checkTwoResults(ctx context.Context, s *subject) error {
	paused, err := s.execute(ctx, s.Count(manyRows))
	if err != nil {
		return err
	}
	first, err := next(ctx, paused)
	if err != nil {
		return err
	}
	if err := s.count(ctx, manyRows-1); err != nil {
		first.Release()
		return fmt.Errorf("the second result: %w", err)
	}
	return finishCount(ctx, paused, manyRows, first)
}

func checkConcurrency(ctx context.Context, s *subject) error {
	var group errgroup.Group
	for i := range 4 {
		group.Go(func() error {
			result, err := s.session.Execute(ctx, request(s.Count(1000+i)))
			if err != nil {
				return err
			}
			return errors.Join(finishCount(ctx, result, 1000+i), result.Close(ctx))
		})
	}
	return group.Wait()
}

func checkEarlyClose(ctx context.Context, s *subject) error {
	for _, sql := range []string{s.Count(manyRows), s.Stalled} {
		result, err := s.execute(ctx, sql)
		if err != nil {
			return err
		}
		if err := within("Close", func() error { return errors.Join(result.Close(ctx), result.Close(ctx)) }); err != nil {
			return err
		}
	}
	return s.stillWorks(ctx)
}

func checkCancelNext(ctx context.Context, s *subject) error {
	result, err := s.execute(ctx, s.Stalled)
	if err != nil {
		return err
	}
	err = within("a cancelled Next", func() error {
		short, cancel := context.WithTimeout(ctx, cancelAfter)
		defer cancel()
		batches, err := drain(short, result)
		release(batches)
		if _, broken := errors.AsType[violation](err); broken || err == nil || short.Err() == nil {
			return fmt.Errorf("Next must block until it is cancelled and then fail, but gave the error %q", fmt.Sprint(err))
		}
		return result.Close(ctx)
	})
	if err != nil {
		return err
	}
	return s.stillWorks(ctx)
}

func checkCancelExecute(ctx context.Context, s *subject) error {
	if s.Slow == "" {
		return errNotOffered
	}
	err := within("a cancelled Execute", func() error {
		short, cancel := context.WithTimeout(ctx, cancelAfter)
		defer cancel()
		if _, err := s.execute(short, s.Slow); err == nil || short.Err() == nil {
			return fmt.Errorf("Execute must block until it is cancelled and then fail, but gave the error %q", fmt.Sprint(err))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.stillWorks(ctx)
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
		batch, err := next(ctx, result)
		if err != nil {
			return fmt.Errorf("an endless result gave: %w", err)
		}
		batches = append(batches, batch)
	}
	return s.stillWorks(ctx)
}

func checkCatalog(ctx context.Context, s *subject) error {
	catalog, ok := s.session.(engine.Catalog)
	if !ok && s.Table.Name == "" {
		return errNotOffered
	} else if !ok || s.Table.Name == "" {
		return errors.New("Fixture.Table must be set exactly when the session is an engine.Catalog")
	}
	schemas, err := catalog.Schemas(ctx)
	if err != nil || !slices.Contains(schemas, engine.Schema{Catalog: s.Table.Catalog, Name: s.Table.Schema}) {
		return errors.Join(err, fmt.Errorf("Schemas gave %v, without that of %v", schemas, s.Table))
	}
	name := []rune(s.Table.Name)
	exact := engine.Filter{Catalog: engine.Literal(s.Table.Catalog), Schema: engine.Literal(s.Table.Schema), Table: engine.Literal(s.Table.Name)}
	for _, filter := range []engine.Filter{
		{}, exact, {Table: "%"}, {Table: "_" + engine.Literal(strings.ToUpper(string(name[1:])))},
		{Table: exact.Table + "_"}, {Schema: "no such schema"},
	} {
		tables, err := catalog.Tables(ctx, filter)
		listed := slices.ContainsFunc(tables, func(t engine.Table) bool { return t.TableName == s.Table })
		stray := slices.ContainsFunc(tables, func(t engine.Table) bool { return !filter.Matches(t.TableName) })
		if err != nil || stray || listed != filter.Matches(s.Table) {
			return errors.Join(err, fmt.Errorf("Tables(%+v) gave %v", filter, tables))
		}
	}
	columns, err := catalog.Columns(ctx, exact)
	same := func(c engine.Column, name string) bool { return c.Name == name && c.Table == s.Table && c.Type != nil }
	if err != nil || !slices.EqualFunc(columns, s.TableColumns, same) {
		return errors.Join(err, fmt.Errorf("Columns gave %v, want %v", columns, s.TableColumns))
	}
	return nil
}

func checkHealth(ctx context.Context, s *subject) error {
	checker, ok := s.engine.(engine.HealthChecker)
	if !ok {
		return errNotOffered
	}
	return checker.CheckHealth(ctx)
}
