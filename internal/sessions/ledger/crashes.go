package ledger

import (
	"time"

	"github.com/tailgate-sql/tailgate/engine"
)

// A worker does not say what has crashed it, so the view is found by elimination:
//
//   - A view that is at work in a crash is a suspect until it commits a step.
//   - The suspects in a database work one at a time, so that the next crash has only one.
//   - A crash counts against a suspect if no user's statement was running. After maxCrashes the view fails.
//   - Clients may always have a statement running. So after maxCrashes beside statements, a suspect is held back in
//     each new worker. A crash in that time clears it, and one after it counts.
const (
	maxCrashes = 3
	holdTime   = 10 * time.Second
)

// Loss describes the end of a database's worker.
type Loss struct {
	// IsCrash means that the worker's own work may have ended it, and not somebody else.
	IsCrash bool
	// HadStatements means that a user's statement was running.
	HadStatements bool
	// Message says what happened, as a sentence without its full stop.
	Message string
}

// suspect is a view's record of crashes. A nil one has none.
type suspect struct {
	// counted are the crashes that count against the view, and shared those that a statement may have caused.
	counted, shared int
	lastMessage     string
}

func (s *suspect) isHeldBack() bool { return s != nil && s.shared >= maxCrashes }

// verdict returns why the view must fail, or nil.
func (s *suspect) verdict() error {
	if s == nil || s.counted < maxCrashes {
		return nil
	}
	return engine.Errorf(engine.Internal, "The view was at work in %d crashes of its worker, "+
		"and made no progress between them. The last time: %s", s.counted+s.shared, s.lastMessage)
}

// mustWait reports whether a run is held back, or is a suspect while another has the turn. It needs the ledger's lock.
func (r *run) mustWait() bool {
	suspects := r.database.suspects
	if suspects[r.view.Name] == nil {
		return false
	}
	for other := range r.database.runs {
		if other != r && other.isAtWork && suspects[other.view.Name] != nil {
			return true
		}
	}
	return time.Now().Before(r.heldUntil)
}

// Lose closes the runs of a worker that has ended, and holds a crash against those that were at work.
func (d Database) Lose(loss Loss) {
	l := d.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	database, hasViews := l.databases[d.name]
	if !hasViews {
		return
	}
	for r := range database.runs {
		if loss.IsCrash {
			r.noteCrash(loss)
		}
		r.cancel(nil)
	}
	clear(database.runs)
	database.isOpen = false
}

// noteCrash updates the view's record of crashes. It needs the ledger's lock.
func (r *run) noteCrash(loss Loss) {
	suspects, name := r.database.suspects, r.view.Name
	if time.Now().Before(r.heldUntil) {
		delete(suspects, name)
	}
	if !r.isAtWork {
		return
	}
	if suspects[name] == nil {
		suspects[name] = &suspect{}
	}
	s := suspects[name]
	s.lastMessage = loss.Message
	if loss.HadStatements && !s.isHeldBack() {
		s.shared++
	} else {
		s.counted++
	}
	r.ledger.options.Logger.Error("materialized view was at work in the lost worker",
		"view", name, "owner", r.view.Owner, "database", r.view.Database, "crashes", s.counted+s.shared)
}
