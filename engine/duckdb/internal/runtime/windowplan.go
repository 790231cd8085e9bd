package runtime

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/live"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/plan"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/watermark"
)

// This file decides whether the windows of a live aggregate can close. Where that is not certain, they stay open.

// windowKey is a key of an aggregate that is the start or the end of a window.
type windowKey struct {
	plan.WindowBound
	// column is its name in the state.
	column string
}

func (k windowKey) equal(other windowKey) bool {
	return k.column == other.column && k.Window == other.Window && k.IsEnd == other.IsEnd &&
		slices.Equal(k.Times, other.Times)
}

// findWindowKeys takes the names of the query's first columns, which are its keys. The connection must be locked.
func (m *microBatches) findWindowKeys(names []string) (keys []windowKey, hasWindow bool, _ error) {
	columns := map[string][]string{}
	for _, encoded := range m.events {
		definition, err := stream.Decode(encoded)
		if err != nil {
			return nil, false, err
		}
		columns[encoded] = definition.ColumnNames()
	}
	serialized, err := m.query.planOf(m.sql, m.events)
	if err != nil {
		return nil, false, err
	}
	bounds, hasWindow := plan.WindowBounds(serialized, columns)
	for i, name := range names {
		if bound, isBound := bounds[i]; isBound {
			keys = append(keys, windowKey{WindowBound: bound, column: name})
		}
	}
	return keys, hasWindow, nil
}

// planWindows sets r.windows if the state's groups are windows that can close. The connection must not be locked.
func (r *rounds) planWindows(state *live.State) error {
	m, q := r.batches, r.batches.query
	var keys []windowKey
	var hasWindow bool
	err := q.held.use(q.ctx, func() (err error) {
		keys, hasWindow, err = m.findWindowKeys(state.Keys())
		return err
	})
	if err != nil || !hasWindow {
		return err
	}
	obstacle := "the query does not group by window_start or window_end, as the same window gives them for all its rows"
	for _, key := range keys {
		obstacle, err = m.obstacleToClosing(key)
		if err != nil {
			return err
		}
		if obstacle == "" {
			return r.startWindows(state, key)
		}
	}
	q.inputs.request.Log("The windows stay open, and count against state_memory, because " + obstacle + ".")
	return nil
}

// obstacleToClosing says why a key's windows cannot close, or returns "". It fails for a faulty WATERMARK.
func (m *microBatches) obstacleToClosing(key windowKey) (string, error) {
	if m.isChangelog() {
		return "an update or a delete may still change any of them", nil
	}
	if len(key.Times) == 0 {
		return "their time is neither PROCTIME() nor a stream's own column", nil
	}
	if _, err := m.query.zone(); err != nil {
		return "the session's time zone has no known rules", nil //nolint:nilerr // Open windows are right too.
	}
	for _, source := range key.Times {
		if source == plan.Clock {
			continue
		}
		name := m.query.inputs.sources[source.Definition].Name
		declared, err := declaredEventTime(source.Definition)
		if err != nil {
			return "", refuseWatermark(name, err)
		}
		if declared.Watermark == nil || declared.Column != source.Column {
			return fmt.Sprintf("%s has no WATERMARK FOR %s", name, source.Column), nil
		}
	}
	return "", nil
}

func (q *query) zone() (*time.Location, error) { return time.LoadLocation(q.held.state.timeZone) }

func declaredEventTime(encoded string) (stream.EventTime, error) {
	definition, err := stream.Decode(encoded)
	if err != nil {
		return stream.EventTime{}, err
	}
	return definition.EventTime()
}

// refuseWatermark returns the error for a stream's faulty WATERMARK.
func refuseWatermark(name string, fault error) error {
	refusal := engine.Errorf(engine.Invalid, "The WATERMARK of %s cannot be used: %w", name, fault)
	if failure, ok := errors.AsType[*engine.Error](fault); ok {
		refusal.Class, refusal.SQLState = failure.Class, failure.SQLState
	}
	return refusal
}

// startWindows sets r.windows, for a key without an obstacleToClosing.
func (r *rounds) startWindows(state *live.State, key windowKey) error {
	m, q := r.batches, r.batches.query
	zone, err := q.zone()
	if err != nil {
		return err
	}
	w := &liveWindows{rounds: r, state: state, key: key, catalogVersion: m.catalogVersion, isBetweenRounds: true}
	w.watermark = watermark.Windows{
		Window:    key.Window,
		Zone:      zone,
		Log:       q.inputs.request.Log,
		UsesClock: slices.Contains(key.Times, plan.Clock),
	}
	q.inputs.own(w)
	for index, definition := range m.events {
		isOfStream := func(source plan.TimeSource) bool { return source.Definition == definition }
		if !slices.ContainsFunc(key.Times, isOfStream) {
			continue
		}
		times := &eventTimes{rounds: r, index: index}
		w.eventTimes = append(w.eventTimes, times)
		if err := times.prepare(&w.watermark); err != nil {
			return refuseWatermark(q.inputs.sources[definition].Name, err)
		}
	}
	r.windows = w
	return nil
}
