package fetch_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/fetch"
)

// A stream gives three rows, falls silent and ends later. Its client fetches two rows at a time.
func Example() {
	directory, err := os.MkdirTemp("", "spill")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(directory) }()
	budget, err := fetch.NewBudget(fetch.Limits{Memory: 64 << 20, Disk: 1 << 30, Directory: directory})
	if err != nil {
		panic(err)
	}
	defer budget.Close()

	schema := arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil)
	buffer := fetch.NewBuffer(engine.ResultInfo{Schema: schema, Unbounded: true}, fetch.Options{Budget: budget})
	defer buffer.Abort(errors.New("the result was closed"))

	// The engine's side. With a real engine, pass the Next method of its result to Fill.
	stream := make(chan arrow.RecordBatch)
	filled := make(chan error)
	go func() {
		filled <- buffer.Fill(context.Background(), func(context.Context) (engine.Batch, error) {
			if rows, ok := <-stream; ok {
				return engine.Batch{Rows: rows}, nil
			}
			return engine.Batch{}, io.EOF
		})
	}()

	// The client's side.
	fetchPage := func(timeout time.Duration) {
		ctx, cancel := fetch.WithTimeout(context.Background(), timeout)
		defer cancel()
		err := buffer.Fetch(ctx, fetch.Request{MaxRows: 2}, func(page fetch.Page) (taken int, _ error) {
			if len(page.Batches) == 0 {
				fmt.Println("the end")
			}
			for _, batch := range page.Batches {
				fmt.Println("rows:", batch.Column(0))
				taken += int(batch.NumRows())
			}
			return taken, nil
		})
		if errors.Is(err, fetch.ErrTimeout) {
			fmt.Println("no rows yet")
		} else if err != nil {
			panic(err)
		}
	}

	rows, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{"n":1},{"n":2},{"n":3}]`))
	if err != nil {
		panic(err)
	}
	stream <- rows
	fetchPage(time.Minute)
	fetchPage(time.Minute)
	fetchPage(time.Millisecond)
	close(stream)
	fetchPage(time.Minute)
	fmt.Println("Fill returned", <-filled)

	// Output:
	// rows: [1 2]
	// rows: [3]
	// no rows yet
	// the end
	// Fill returned <nil>
}
