package ledger

import (
	"slices"

	"github.com/tailgate-sql/tailgate/engine"
)

// Limits hold for all of an engine's databases together.
type Limits struct {
	// Views and ViewsPerUser are the keys max_views and max_views_per_user.
	Views, ViewsPerUser int
	// Databases is max_view_instances: how many databases views may keep open.
	Databases int
}

// checkRoomToAdmit refuses a view that would pass a limit. It needs l.mu.
func (l *Ledger) checkRoomToAdmit(wanted Entry) error {
	all := l.entries()
	isWanted := func(other Entry) bool { return other.Database == wanted.Database && other.Name == wanted.Name }
	isOwned := slices.ContainsFunc(all, func(other Entry) bool { return isWanted(other) && other.Owner == wanted.Owner })
	others := slices.DeleteFunc(all, isWanted)
	if !isOwned {
		if err := l.checkCounts(wanted, others, "Drop one"); err != nil {
			return err
		}
	}
	active := slices.DeleteFunc(others, func(other Entry) bool { return !other.State.IsActive() })
	return l.checkRoomBeside(wanted, active)
}

// checkRoomToRun refuses a view that was admitted under higher limits than those of today. It needs l.mu.
func (l *Ledger) checkRoomToRun(wanted Entry) error {
	var running []Entry
	for r := range l.allRuns() {
		if r.view.Database != wanted.Database || r.view.Name != wanted.Name {
			running = append(running, r.view)
		}
	}
	return l.checkRoomBeside(wanted, running)
}

// checkRoomBeside refuses a view that cannot run beside the others.
func (l *Ledger) checkRoomBeside(wanted Entry, running []Entry) error {
	if err := l.checkCounts(wanted, running, "Drop or suspend one"); err != nil {
		return err
	}
	kept := map[string]bool{}
	for _, other := range running {
		kept[other.Database] = true
	}
	if limit := l.options.Limits.Databases; !kept[wanted.Database] && len(kept) >= limit {
		return engine.Errorf(engine.Exhausted, "Materialized views may keep no more databases open, "+
			"since the engine's max_view_instances is %d. The rest of max_instances stays free for logins", limit)
	}
	return nil
}

// checkCounts refuses one view more than the others, if that is too many in all or for its owner.
func (l *Ledger) checkCounts(wanted Entry, others []Entry, advice string) error {
	limits := l.options.Limits
	owned := 0
	for _, other := range others {
		if other.Owner == wanted.Owner {
			owned++
		}
	}
	switch {
	case limits.Views == 0:
		return engine.Errorf(engine.Exhausted, "Materialized views are turned off, since the engine's max_views is 0")
	case len(others) >= limits.Views:
		return engine.Errorf(engine.Exhausted,
			"The engine has no room for more materialized views, since its max_views is %d. %s first", limits.Views, advice)
	case owned >= limits.ViewsPerUser:
		return engine.Errorf(engine.Exhausted,
			"%s may have no more materialized views, since the engine's max_views_per_user is %d. %s first",
			wanted.Owner, limits.ViewsPerUser, advice)
	}
	return nil
}
