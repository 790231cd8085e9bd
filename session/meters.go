package session

import (
	"strings"
	"sync"

	"github.com/tailgate-sql/tailgate/engine"
)

const (
	// Users choose the names of streams, so only this many get totals of their own.
	maxMeteredStreams = 1000
	maxStreamName     = 255
	otherStreams      = "(other)"
)

// StreamStats sums up all the reads of one stream.
type StreamStats struct {
	Engine, Stream string
	// Rows and Skipped count since the start of the server.
	Rows, Skipped int64
	// Lag is that of the running read which is furthest behind.
	Lag int64
}

type streamKey struct{ engine, stream string }

type streamTotals struct {
	rows, skipped int64
	running       map[*engine.Meter]struct{}
}

// meters keeps the engines' counts beyond the operations that made them.
type meters struct {
	mu      sync.Mutex
	streams map[streamKey]*streamTotals
	// ends has the functions that close each operation's meters.
	ends map[*Operation][]func()
}

func (m *meters) open(o *Operation, engineName, stream string) *engine.Meter {
	m.mu.Lock()
	defer m.mu.Unlock()
	key := streamKey{engineName, strings.ToValidUTF8(stream[:min(len(stream), maxStreamName)], "")}
	if m.streams[key] == nil && len(m.streams) >= maxMeteredStreams {
		key.stream = otherStreams
	}
	if m.streams[key] == nil {
		m.streams[key] = &streamTotals{running: map[*engine.Meter]struct{}{}}
	}
	meter, totals := new(engine.Meter), m.streams[key]
	totals.running[meter] = struct{}{}
	m.ends[o] = append(m.ends[o], func() {
		totals.rows, totals.skipped = totals.rows+meter.Rows.Load(), totals.skipped+meter.Skipped.Load()
		// A misspelt name leaves nothing behind.
		if delete(totals.running, meter); len(totals.running) == 0 && totals.rows+totals.skipped == 0 {
			delete(m.streams, key)
		}
	})
	return meter
}

func (m *meters) close(o *Operation) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, end := range m.ends[o] {
		end()
	}
	delete(m.ends, o)
}

// Streams returns the counts of each stream that is being read, or has given rows.
func (m *Manager) Streams() (all []StreamStats) {
	m.meters.mu.Lock()
	defer m.meters.mu.Unlock()
	for key, totals := range m.meters.streams {
		stats := StreamStats{Engine: key.engine, Stream: key.stream, Rows: totals.rows, Skipped: totals.skipped}
		for meter := range totals.running {
			stats.Rows, stats.Skipped, stats.Lag = stats.Rows+meter.Rows.Load(), stats.Skipped+meter.Skipped.Load(), max(stats.Lag, meter.Lag.Load())
		}
		all = append(all, stats)
	}
	return all
}
