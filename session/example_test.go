package session_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/fetch"
	"github.com/tailgate-sql/tailgate/session"
)

// This is the smallest front end: it opens a session, runs a statement, and prints the rows a page at a time.
func Example() {
	ctx := context.Background()
	spillDirectory, err := os.MkdirTemp("", "spill")
	check(err)
	defer func() { check(os.RemoveAll(spillDirectory)) }()
	budget, err := fetch.NewBudget(fetch.Limits{Memory: 64 << 20, Disk: 1 << 30, Directory: spillDirectory})
	check(err)
	defer budget.Close()

	manager := session.NewManager(session.Options{
		Engines:       map[string]engine.Engine{"primes": primes{}},
		DefaultEngine: "primes",
		Budget:        budget,
		Logger:        slog.New(slog.DiscardHandler),
	})
	defer func() { check(manager.Close(ctx)) }()

	client := manager.Connect("127.0.0.1:50000")
	defer client.Disconnect()
	s, err := client.Open(ctx, session.Login{User: "ada", Settings: map[string]string{"tailgate.result.max_rows": "3"}})
	check(err)
	operation, err := s.Execute(client, session.Statement{SQL: "SELECT prime"})
	check(err)

	ended := false
	printPage := func(page fetch.Page) (rows int, _ error) {
		ended = len(page.Batches) == 0
		for _, batch := range page.Batches {
			fmt.Println(batch.Column(0))
			rows += int(batch.NumRows())
		}
		return rows, nil
	}
	for !ended {
		check(operation.Fetch(ctx, client, fetch.Request{MaxRows: 2}, printPage))
	}
	fmt.Println(operation.Log(fetch.Request{MaxRows: 10}))
	check(operation.Close(ctx))

	// Output:
	// [2 3]
	// [5]
	// [The result was cut at 3 rows by tailgate.result.max_rows.]
}

// primes is an engine, and its session, that answers every statement with five primes.
type primes struct{}

func (p primes) Open(context.Context, engine.SessionInfo) (engine.Session, error) { return p, nil }

func (primes) Close(context.Context) error { return nil }

func (primes) Execute(context.Context, engine.Request) (engine.Result, error) {
	schema := arrow.NewSchema([]arrow.Field{{Name: "prime", Type: arrow.PrimitiveTypes.Int64}}, nil)
	rows := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	defer rows.Release()
	rows.Field(0).(*array.Int64Builder).AppendValues([]int64{2, 3, 5, 7, 11}, nil)
	return engine.NewResult(rows.NewRecordBatch()), nil
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
