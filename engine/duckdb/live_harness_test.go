package duckdb

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// folded is the table that a client makes of a changelog.
type folded struct {
	user   *user
	sql    string
	result engine.Result
	rows   []string
	// retracted is the row of a -U whose +U has not come yet, or nil.
	retracted *string
}

// fold starts a query with EMIT CHANGES.
func (u *user) fold(sql string) *folded {
	u.t.Helper()
	result, err := u.execute(sql + " EMIT CHANGES")
	if err != nil {
		u.t.Fatalf("%s: %v", sql, err)
	}
	return &folded{user: u, sql: sql, result: result}
}

// next applies one batch, and returns its changes, such as "+I|a|1". It fails on one that no client could apply.
func (f *folded) next() (changes []string, _ error) {
	t := f.user.t
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	batch, err := f.result.Next(ctx)
	if err != nil {
		return nil, err
	}
	rows, _ := f.user.read(engine.NewResult(batch.Rows), toTheEnd)
	for i, row := range rows {
		f.apply(batch.Changes[i], row)
		changes = append(changes, string(batch.Changes[i])+"|"+row)
	}
	return changes, nil
}

func (f *folded) apply(change engine.Change, row string) {
	t := f.user.t
	t.Helper()
	switch {
	case (f.retracted != nil) != (change == engine.UpdateAfter):
		t.Fatalf("%s: %s %s, but -U and +U must come in pairs", f.sql, change, row)
	case f.retracted != nil && *f.retracted == row:
		t.Fatalf("%s: the unchanged row %s was sent", f.sql, row)
	}
	f.retracted = nil
	if change == engine.Insert || change == engine.UpdateAfter {
		f.rows = append(f.rows, row)
		return
	}
	at := slices.Index(f.rows, row)
	if at < 0 {
		t.Fatalf("%s: %s %s takes back a row that was not sent", f.sql, change, row)
	}
	f.rows = slices.Delete(f.rows, at, at+1)
	if change == engine.UpdateBefore {
		f.retracted = &row
	}
}

// expectChanges checks the next batch. want has its changes with spaces between them.
func (f *folded) expectChanges(want string) {
	f.user.t.Helper()
	changes, err := f.next()
	testkit.Must(f.user.t, err)
	testkit.Equal(f.user.t, strings.Join(changes, " "), want)
}

// expectRows reads until the table has those rows, in any order.
func (f *folded) expectRows(want []string) {
	f.user.t.Helper()
	want = slices.Sorted(slices.Values(want))
	for slices.Sort(f.rows); !slices.Equal(f.rows, want); slices.Sort(f.rows) {
		if _, err := f.next(); err != nil {
			f.user.t.Fatalf("%s: %v\n got %.2000q\nwant %.2000q", f.sql, err, f.rows, want)
		}
	}
}

// expectAnswerOf reads until the table has the rows of a query that ends.
func (f *folded) expectAnswerOf(sql string) {
	f.user.t.Helper()
	result := f.user.open(sql)
	want, err := f.user.read(result, toTheEnd)
	testkit.Must(f.user.t, err)
	testkit.Must(f.user.t, result.Close(f.user.t.Context()))
	f.expectRows(want)
}

// expectFailure reads until the changelog fails.
func (f *folded) expectFailure(parts ...string) {
	f.user.t.Helper()
	for {
		if _, err := f.next(); err != nil {
			testkit.Fails(f.user.t, err, parts...)
			return
		}
	}
}
