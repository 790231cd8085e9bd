package child

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/worker/link"
)

// meterInterval is how often the meters of a statement that sends no rows are looked at.
const meterInterval = 250 * time.Millisecond

// meters are those of one statement. The zero value has none.
type meters struct {
	mu     sync.Mutex
	opened []*engine.Meter
	// readings has the last report of each meter. hasNew means that one has not been reported yet.
	readings []link.Reading
	hasNew   bool
}

// open is engine.Request.Meter.
func (m *meters) open(stream string) *engine.Meter {
	m.mu.Lock()
	defer m.mu.Unlock()
	meter := new(engine.Meter)
	m.opened = append(m.opened, meter)
	m.readings = append(m.readings, link.Reading{Stream: stream})
	m.hasNew = true
	return meter
}

// report queues the readings if they have changed.
func (m *meters) report(l *link.Link, call uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	hasChanged := m.hasNew
	for i, meter := range m.opened {
		reading := link.Reading{
			Stream:  m.readings[i].Stream,
			Rows:    meter.Rows.Load(),
			Skipped: meter.Skipped.Load(),
			Lag:     meter.Lag.Load(),
			Late:    meter.Late.Load(),
		}
		hasChanged = hasChanged || reading != m.readings[i]
		m.readings[i] = reading
	}
	if hasChanged {
		m.hasNew = false
		l.Queue(call, link.Meters{Readings: m.readings}, nil)
	}
}

// reportMeters keeps the server's metrics up to date while statements filter out what they read, or wait for a client.
func (h *host) reportMeters() {
	for range time.Tick(meterInterval) {
		h.mu.Lock()
		calls := slices.Collect(maps.Values(h.calls))
		h.mu.Unlock()
		for _, c := range calls {
			c.meters.report(h.link, c.id)
		}
		h.link.Flush()
	}
}
