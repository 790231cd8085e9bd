package ledger

import (
	"slices"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sessions/upkeep"
)

// maxLogins bounds the logins that are remembered in case their users create a view. Those of owners always stay.
const maxLogins = 10_000

// Login is what a user's last login has said of them.
type Login struct {
	// Groups are the login's own, without those that the policy adds, since a reload can take those away.
	Groups []string `json:"groups,omitempty"`
	// NeverAdmin means that somebody who is no admin acted for the user.
	NeverAdmin bool `json:"never_admin,omitempty"`

	// Admin and mayUseTopic are a session's, and count only where there is no policy. A function cannot be stored,
	// so after a restart a view reads its topics unchecked until its owner's next login.
	Admin       bool `json:"admin,omitempty"`
	mayUseTopic func(cluster, topic string, write bool) bool

	at time.Time
}

// LogIn records a user's login, and checks their views against it.
func (l *Ledger) LogIn(user string, login Login) {
	login.Groups = slices.Sorted(slices.Values(login.Groups))
	login.at = time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	last := l.logins[user]
	l.logins[user] = login
	owners := l.owners()
	if !owners[user] {
		l.forgetOldestLogin(owners)
		return
	}
	if !slices.Equal(last.Groups, login.Groups) || last.NeverAdmin != login.NeverAdmin || last.Admin != login.Admin {
		l.saveOrWarn()
	}
	for r := range l.allRuns() {
		if r.view.Owner == user {
			r.recheck()
		}
	}
}

// owners returns the set of the users who have views. It needs l.mu.
func (l *Ledger) owners() map[string]bool {
	owners := map[string]bool{}
	for _, database := range l.databases {
		for _, view := range database.views {
			owners[view.Owner] = true
		}
	}
	return owners
}

// forgetOldestLogin keeps the logins of those who own nothing within maxLogins. It needs l.mu.
func (l *Ledger) forgetOldestLogin(owners map[string]bool) {
	if len(l.logins) <= maxLogins+len(owners) {
		return
	}
	oldest, oldestAt := "", time.Now()
	for user, login := range l.logins {
		if !owners[user] && !login.at.After(oldestAt) {
			oldest, oldestAt = user, login.at
		}
	}
	delete(l.logins, oldest)
}

// FollowPolicy checks every running view against the policy that is now in force.
func (l *Ledger) FollowPolicy() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for r := range l.allRuns() {
		r.recheck()
	}
}

// rightsOf returns the session that an owner's views in a database get, or why they may not run. It needs l.mu.
func (l *Ledger) rightsOf(owner, database string) (engine.SessionInfo, error) {
	if l.options.Refusal != nil {
		return engine.SessionInfo{}, l.options.Refusal
	}
	info, err := l.sessionOf(owner)
	if err == nil && !l.options.IsOpenTo(database, info.Groups) {
		err = engine.Errorf(engine.Denied,
			"The view's owner %s is no longer in the group that has this database; see share_level", owner)
	}
	return info, err
}

// sessionOf applies the policy to an owner's last login. It needs l.mu.
func (l *Ledger) sessionOf(owner string) (engine.SessionInfo, error) {
	login := l.logins[owner]
	if l.policy == nil {
		return engine.SessionInfo{User: owner, Groups: login.Groups, Admin: login.Admin, MayUseTopic: login.mayUseTopic}, nil
	}
	user := l.policy().User(owner, login.Groups)
	user.Admin = user.Admin && !login.NeverAdmin
	name := l.options.Engine
	switch {
	case !user.MayUse(name):
		return engine.SessionInfo{}, engine.Errorf(engine.Denied,
			"The view's owner %s may not use the engine %s; see access.rules", owner, name)
	case !user.MayWrite(name):
		return engine.SessionInfo{}, engine.Errorf(engine.Denied,
			"The view's owner %s may only read on the engine %s; see access.rules", owner, name)
	}
	return engine.SessionInfo{User: owner, Groups: user.Groups, Admin: user.Admin, MayUseTopic: user.Topics(name)}, nil
}

// topicUse is one question to a SessionInfo's MayUseTopic.
type topicUse struct {
	cluster, topic string
	write          bool
}

func (u topicUse) isAllowedTo(info engine.SessionInfo) bool {
	return info.MayUseTopic == nil || info.MayUseTopic(u.cluster, u.topic, u.write)
}

// mayUseTopic answers by the owner's present rights, and remembers what it has allowed.
func (r *run) mayUseTopic(cluster, topic string, write bool) bool {
	r.ledger.mu.Lock()
	defer r.ledger.mu.Unlock()
	use := topicUse{cluster: cluster, topic: topic, write: write}
	if !use.isAllowedTo(r.rights) {
		return false
	}
	r.allowed[use] = struct{}{}
	return true
}

// recheck ends a run whose owner has lost a right that it may rely on. It needs the ledger's lock.
func (r *run) recheck() {
	now, err := r.ledger.rightsOf(r.view.Owner, r.view.Database)
	if err != nil || !r.isCoveredBy(now) {
		r.cancel(upkeep.ErrRightsChanged)
		return
	}
	r.rights = now
}

// isCoveredBy reports whether the run has been allowed nothing beyond those rights.
func (r *run) isCoveredBy(rights engine.SessionInfo) bool {
	if r.owner.Admin && !rights.Admin {
		return false
	}
	if r.owner.MayUseTopic == nil {
		return rights.MayUseTopic == nil
	}
	for use := range r.allowed {
		if !use.isAllowedTo(rights) {
			return false
		}
	}
	return true
}
