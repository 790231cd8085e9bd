package runtime

import "github.com/tailgate-sql/tailgate/engine"

// DuckDB binds a query again for each micro-batch, so DDL can change its meaning halfway. This file notices that.

var errRedefined = engine.Errorf(engine.Invalid,
	"A table of this query was dropped or redefined while the query was running")

// planHolds reports whether the events still pass through the query as m.flow says.
func (m *microBatches) planHolds() bool {
	flow, err := m.query.analyse(m.sql)
	return err == nil && flow.Equal(m.flow)
}

// seeksHold reports whether the query still wants only records that are being read. A redefined view may want more.
func (m *microBatches) seeksHold() bool {
	wanted, err := m.query.findSeeks(m.sql)
	if err != nil {
		return false
	}
	for definition := range m.query.inputs.sources {
		if !m.query.inputs.wanted[definition].Covers(wanted[definition]) {
			return false
		}
	}
	return true
}
