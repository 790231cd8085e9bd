package main

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tailgate-sql/tailgate/engine"
)

// countdown is an engine that knows one statement: COUNTDOWN n [interval] yields n, n-1, ... 1.
type countdown struct {
	Interval time.Duration `yaml:"interval"`
}

// factory reads the engine's keys from the configuration, over their defaults.
func factory(spec engine.Spec) (engine.Starter, error) {
	e := &countdown{Interval: time.Second}
	if err := spec.Decode(e); err != nil {
		return nil, err
	}
	return func(context.Context) (engine.Engine, error) { return e, nil }, nil
}

func (e *countdown) Open(context.Context, engine.SessionInfo) (engine.Session, error) {
	return session{interval: e.Interval}, nil
}

func (*countdown) Close(context.Context) error { return nil }

type session struct{ interval time.Duration }

func (s session) Execute(_ context.Context, request engine.Request) (engine.Result, error) {
	words := strings.Fields(request.SQL)
	if len(words) < 2 || len(words) > 3 || !strings.EqualFold(words[0], "COUNTDOWN") {
		return nil, engine.Errorf(engine.Invalid, "Write COUNTDOWN n [interval], such as COUNTDOWN 10 500ms")
	}
	from, err := strconv.ParseInt(words[1], 10, 64)
	if err != nil {
		return nil, engine.Errorf(engine.Invalid, "Cannot count down: %w", err)
	}
	interval := s.interval
	if len(words) == 3 {
		interval, err = time.ParseDuration(words[2])
		if err != nil {
			return nil, engine.Errorf(engine.Invalid, "Cannot count down: %w", err)
		}
	}
	request.Log(fmt.Sprintf("Lift-off in %d steps.", from))
	return &result{next: from, interval: interval}, nil
}

func (session) Close(context.Context) error { return nil }

var schema = arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil)

type result struct {
	next     int64
	interval time.Duration
}

func (*result) Info() engine.ResultInfo { return engine.ResultInfo{Schema: schema} }

// Next just blocks. The gateway turns that into waiting fetches and fetch timeouts.
func (r *result) Next(ctx context.Context) (engine.Batch, error) {
	if r.next <= 0 {
		return engine.Batch{}, io.EOF
	}
	select {
	case <-time.After(r.interval):
	case <-ctx.Done():
		return engine.Batch{}, ctx.Err()
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	defer builder.Release()
	builder.Field(0).(*array.Int64Builder).Append(r.next)
	r.next--
	return engine.Batch{Rows: builder.NewRecordBatch()}, nil
}

func (*result) Close(context.Context) error { return nil }
