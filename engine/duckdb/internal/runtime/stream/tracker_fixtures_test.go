package stream

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// sourceAt returns the source of a table of the fake cluster. Its columns are BIGINT or STRING.
func sourceAt(t *testing.T, fake *kafkatest.Cluster, columns string, options ...string) Source {
	t.Helper()
	cluster := kafka.Cluster{
		Name: "kafka", Brokers: []string{fake.Broker}, Memory: &kafka.Memory{Limit: 128 << 20},
		OutageTimeout: time.Minute,
	}
	clusters := Clusters{"kafka": {Cluster: cluster, Lookups: NewLookupMemory(4 << 20)}}
	body := strings.TrimPrefix(fake.Table("t", columns, options...), "CREATE TABLE t ")
	source, err := clusters.Resolve(Definition{DDL: body}.Encode())
	testkit.Must(t, err)
	return source
}

// rawSource returns the source of a table with one column, which has each record's value.
func rawSource(t *testing.T, fake *kafkatest.Cluster, options ...string) Source {
	t.Helper()
	return sourceAt(t, fake, "v STRING", append(options, "'connector'='kafka', 'format'='raw'")...)
}

// trackedEnv returns an Env that resumes at a position by way of its JSON, unless that is nil.
func trackedEnv(t *testing.T, resumeAt *Position) Env {
	t.Helper()
	env := Env{
		IsTracked: true, Meter: new(engine.Meter),
		Log: func(string) {}, Expect: func(int64) {}, Advanced: func() {}, CaughtUp: func() {},
	}
	if resumeAt != nil {
		testkit.Must(t, json.Unmarshal([]byte(asJSON(t, *resumeAt)), &env.ResumeAt))
	}
	return env
}

func asJSON(t *testing.T, p Position) string {
	t.Helper()
	text, err := json.Marshal(p)
	testkit.Must(t, err)
	return string(text)
}

// openTracker returns a reader that is closed with the test.
func openTracker(t *testing.T, source Source, env Env) Tracker {
	t.Helper()
	open, err := source.Locate(t.Context(), env)
	testkit.Must(t, err)
	reader := open(t.Context(), env)
	t.Cleanup(reader.Close)
	return reader.(Tracker)
}

// resume returns a reader that starts at a position, or for nil at the table's start.
func resume(t *testing.T, source Source, at *Position) Tracker {
	t.Helper()
	return openTracker(t, source, trackedEnv(t, at))
}

// readOnce spells the rows of one Read, with "|" between the columns and any change before them.
func readOnce(t *testing.T, reader Tracker) (lines []string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	rows, err := reader.Read(ctx)
	testkit.Must(t, err)
	for row := range rows.Len() {
		var cells []string
		if changelog, ok := reader.(ChangeReader); ok {
			cells = append(cells, fmt.Sprint(changelog.Changes()[row]))
		}
		for _, values := range rows.Children {
			cells = append(cells, cellText(values, row))
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return lines
}

func cellText(values *column.Vector, row int) string {
	data := values.Data[values.Offset(row):values.Offset(row+1)]
	switch {
	case values.Nulls[row]:
		return "NULL"
	case values.Type.Kind == sqltype.BigInt:
		return strconv.FormatInt(int64(binary.LittleEndian.Uint64(data)), 10)
	}
	return string(data)
}

func endOf(t *testing.T, reader Tracker) Position {
	t.Helper()
	end, err := reader.End(t.Context())
	testkit.Must(t, err)
	return end
}

// readUpTo spells the rows before a position, and maybe more.
func readUpTo(t *testing.T, reader Tracker, end Position) (lines []string) {
	t.Helper()
	for !reader.Position().HasReached(end) {
		lines = append(lines, readOnce(t, reader)...)
	}
	return lines
}

// readRound spells the rows up to where the stream ends now.
func readRound(t *testing.T, reader Tracker) []string {
	t.Helper()
	return readUpTo(t, reader, endOf(t, reader))
}

// stopAtEnd reads a source as it stands, and returns where that has ended.
func stopAtEnd(t *testing.T, source Source) *Position {
	t.Helper()
	reader := resume(t, source, nil)
	defer reader.Close()
	readRound(t, reader)
	return new(reader.Position())
}
