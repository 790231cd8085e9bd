package ledger

import (
	"context"
	"iter"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
)

const (
	// turnInterval is how often a suspect looks whether it may work.
	turnInterval = 20 * time.Millisecond
	// viewSessionID tells a view's own session from a login.
	viewSessionID = "materialized view"
)

// run is an upkeep.Run.
type run struct {
	ledger   *Ledger
	database *record
	view     Entry
	// owner is what the view's session is opened with.
	owner  engine.SessionInfo
	ctx    context.Context
	cancel context.CancelCauseFunc
	// heldUntil is when a view that is held back may work, or zero; see crashes.go.
	heldUntil time.Time

	// The ledger's lock guards these. rights are the owner's present ones, and allowed what the view has made of them.
	rights   engine.SessionInfo
	allowed  map[topicUse]struct{}
	isAtWork bool
}

// newRun adds a run to a database. It needs l.mu.
func (l *Ledger) newRun(ctx context.Context, database *record, view Entry, rights engine.SessionInfo) *run {
	r := &run{ledger: l, database: database, view: view, owner: rights, rights: rights, allowed: map[topicUse]struct{}{}}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	r.owner.ID = viewSessionID
	if rights.MayUseTopic != nil {
		r.owner.MayUseTopic = r.mayUseTopic
	}
	if database.suspects[view.Name].isHeldBack() {
		r.heldUntil = time.Now().Add(holdTime)
	}
	database.runs[r] = struct{}{}
	return r
}

// allRuns yields the runs in every database. It needs l.mu.
func (l *Ledger) allRuns() iter.Seq[*run] {
	return func(yield func(*run) bool) {
		for _, database := range l.databases {
			for r := range database.runs {
				if !yield(r) {
					return
				}
			}
		}
	}
}

func (r *run) Owner() engine.SessionInfo { return r.owner }

func (r *run) Context() context.Context { return r.ctx }

func (r *run) BeginWork() error {
	await.Until(r.ctx, turnInterval, r.tryToWork)
	return context.Cause(r.ctx)
}

// tryToWork marks the run as at work and reports true, unless it has to wait or has ended.
func (r *run) tryToWork() bool {
	r.ledger.mu.Lock()
	defer r.ledger.mu.Unlock()
	if r.ctx.Err() != nil || r.mustWait() {
		return false
	}
	r.isAtWork = true
	return true
}

func (r *run) EndWork(hasAdvanced bool) {
	r.ledger.mu.Lock()
	defer r.ledger.mu.Unlock()
	r.isAtWork = false
	if hasAdvanced {
		delete(r.database.suspects, r.view.Name)
	}
}

func (r *run) Close() {
	r.cancel(nil)
	r.ledger.mu.Lock()
	defer r.ledger.mu.Unlock()
	delete(r.database.runs, r)
}
