package session

import (
	"context"
	"slices"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
)

var errStopping = &engine.Error{Class: engine.Unavailable, SQLState: "57P01", Message: "The server is stopping; connect again to go on"}

const (
	// quietTime lets a client that has just connected, or is between two statements of a script, send the next.
	quietTime = time.Second
	// partingTime is what clients get to hear why their work has ended.
	partingTime = 2 * time.Second
	drainPoll   = 20 * time.Millisecond
)

var everyone = Viewer{Admin: true}

// Drain refuses new sessions, and waits until clients have had the results that can end, or until finishing has ended.
// Then it refuses statements, and ends what is left with an error that says why. ctx covers all of that.
func (m *Manager) Drain(ctx, finishing context.Context) {
	m.locked(func() { m.closed = true })
	lastBusy := time.Time{}
	await.Until(finishing, drainPoll, func() bool {
		if ctx.Err() == nil && slices.ContainsFunc(m.Operations(everyone), (*Operation).canFinish) {
			lastBusy = time.Now()
			return false
		}
		return ctx.Err() != nil || m.Stats().Sessions == 0 || time.Since(lastBusy) > quietTime && time.Since(*m.lastStart.Load()) > quietTime
	})
	m.refusing.Store(true)
	unfinished := slices.DeleteFunc(m.Operations(everyone), (*Operation).isSpent)
	queuedFirst(unfinished, func(o *Operation) { o.stop(errStopping) })
	ctx, cancel := context.WithTimeout(ctx, partingTime)
	defer cancel()
	await.Until(ctx, drainPoll, func() bool { return !slices.ContainsFunc(unfinished, (*Operation).awaitsItsClient) })
}

func (o *Operation) canFinish() bool {
	isSpent := o.isSpent()
	o.mu.Lock()
	defer o.mu.Unlock()
	return !isSpent && (!o.endless || o.capped) && len(o.readers) > 0
}

func (o *Operation) awaitsItsClient() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.readers) > 0 && !o.told.Load()
}
