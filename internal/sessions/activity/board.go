// Package activity lets people see and stop the work on a server, without the handles that its clients hold.
//
// The admin API, the metrics, SHOW OPERATIONS and KILL all go through one [Board], which a session manager fills.
package activity

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/admin/adminapi"
	"github.com/tailgate-sql/tailgate/internal/security/access"
)

// Board shows one session manager's work. Give a zero Board to the manager, and use it once that exists.
type Board struct {
	manager Manager
	// Meters counts what statements read from streams.
	Meters Meters
}

// Manager is the side of a session manager that a Board sees.
type Manager interface {
	// Sessions and Operations return all that are open, in a new slice and in any order.
	Sessions() []Session
	Operations() []Operation
	// Session and Operation return the one whose handle has the ID, or nil.
	Session(id [16]byte) Session
	Operation(id [16]byte) Operation
	Stats() Stats
	FirstEngine(user *access.User) string
}

// Session is an open session. Its methods do not count as activity of its client.
type Session interface {
	work
	Describe() adminapi.Session
	// Close closes the session, with an error for its client that says who has asked for that.
	Close(ctx context.Context, by Viewer) error
}

// Operation is an operation that has a handle. Its methods do not count as activity of its client.
type Operation interface {
	work
	// Describe leaves out the log.
	Describe() adminapi.Operation
	// State returns the engine's name and one of adminapi's states. It is much cheaper than Describe.
	State() (engineName, state string)
	// Log returns the lines that are still kept, and takes none away from the client.
	Log() []string
	// Cancel and Close give the client an error that says who has asked for them.
	Cancel(by Viewer)
	Close(ctx context.Context, by Viewer) error
	// Force is Cancel, and ends the operation's worker process if the work does not stop. It is for admins.
	Force(ctx context.Context, by Viewer) error
}

// work is what sessions and operations have in common.
type work interface {
	Identity() Identity
}

// Identity names a session or an operation, and says whose it is.
type Identity struct {
	ID string
	// Owner has logged in. User is the same, unless Owner acts for another.
	Owner, User string
	Started     time.Time
}

// Stats are a manager's gauges.
type Stats struct {
	Sessions, Operations int
	// Running counts the operations that occupy an engine, and Queued those that wait to.
	Running, Queued int
	// Reserved is the bytes of the minimum buffers that have been promised.
	Reserved int64
	// Planning is the bytes that large statements have reserved for planning.
	Planning int64
}

// Viewer is somebody who looks at work or stops it.
type Viewer struct {
	User, Address string
	// Proxy is who acts for User, and sees only what it has opened for that user.
	Proxy string
	// Admin sees everyone's work. Others see what they have opened, and what has been opened for them.
	Admin bool
}

func (v Viewer) sees(work Identity) bool {
	switch {
	case v.Admin:
		return true
	case v.Proxy != "":
		return v.Proxy == work.Owner && v.User == work.User
	}
	return v.User == work.Owner || v.User == work.User
}

// Attach is called once, by the manager as it is made.
func (b *Board) Attach(manager Manager) { b.manager = manager }

// Stats returns the current counts.
func (b *Board) Stats() Stats { return b.manager.Stats() }

// FirstEngine returns the name of the engine on which the user's sessions start.
func (b *Board) FirstEngine(user *access.User) string { return b.manager.FirstEngine(user) }

// Session returns the session whose handle has the ID, or nil. It is for a caller that has checked the handle's secret.
func (b *Board) Session(id [16]byte) Session { return b.manager.Session(id) }

// Operation is Session for an operation.
func (b *Board) Operation(id [16]byte) Operation { return b.manager.Operation(id) }

// Sessions returns those that v sees, the oldest first.
func (b *Board) Sessions(v Viewer) []Session { return visibleTo(v, b.manager.Sessions()) }

// Operations returns those that v sees, the oldest first.
func (b *Board) Operations(v Viewer) []Operation { return visibleTo(v, b.manager.Operations()) }

func visibleTo[W work](v Viewer, all []W) []W {
	visible := slices.DeleteFunc(all, func(w W) bool { return !v.sees(w.Identity()) })
	slices.SortFunc(visible, func(a, b W) int { return a.Identity().Started.Compare(b.Identity().Started) })
	return visible
}

// FindSession finds a session by its ID, or by the start of that. One that v may not see is not found.
func (b *Board) FindSession(v Viewer, id string) (Session, error) {
	return findByID("session", id, b.Sessions(v))
}

// FindOperation is FindSession for an operation.
func (b *Board) FindOperation(v Viewer, id string) (Operation, error) {
	return findByID("operation", id, b.Operations(v))
}

// shortestID is how much of an ID must be typed.
const shortestID = 8

func findByID[W work](kind, id string, all []W) (W, error) {
	var none W
	id = strings.ToLower(strings.TrimSpace(id))
	matches := slices.DeleteFunc(all, func(w W) bool { return !strings.HasPrefix(w.Identity().ID, id) })
	switch {
	case len(id) < shortestID || len(matches) > 1:
		return none, engine.Errorf(engine.Invalid,
			"Give the %s's id, or at least its first %d characters and enough to tell it from the others", kind, shortestID)
	case len(matches) == 0:
		return none, engine.Errorf(engine.NotFound, "No open %s that you may see has the id %.40q", kind, id)
	}
	return matches[0], nil
}
