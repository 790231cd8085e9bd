package session

import (
	"math"
	"sync"
	"time"
)

// rateWindow is the time in which a row's weight in the rate fades to 1/e.
const rateWindow = 3 * time.Second

// rowCount counts the rows that an engine gives, and keeps a moving average of their rate.
type rowCount struct {
	mu    sync.Mutex
	total int64
	// recent is the sum of the rows' weights as it was at updated.
	recent  float64
	updated time.Time
}

// weightSince returns what a row that came at the given time still counts for.
func weightSince(arrival time.Time) float64 {
	return math.Exp(-time.Since(arrival).Seconds() / rateWindow.Seconds())
}

// add counts rows, and reports whether they are the first.
func (c *rowCount) add(rows int64) (isFirst bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.total += rows
	c.recent = c.recent*weightSince(c.updated) + float64(rows)
	c.updated = time.Now()
	return c.total == rows
}

// read returns the count, and the rate to a tenth, for an operation that started at the given time.
func (c *rowCount) read(started time.Time) (total int64, perSecond float64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A young operation has not filled the window.
	windowSeconds := max(rateWindow.Seconds()*(1-weightSince(started)), 0.001)
	rate := c.recent * weightSince(c.updated) / windowSeconds
	return c.total, math.Round(rate*10) / 10
}
