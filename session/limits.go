package session

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/fetch"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/session/internal/admission"
)

// maxSettingsBytes is for the keys and values of one OpenSession call, or of one statement's overlay.
const maxSettingsBytes = 1 << 20

const longResultTime = time.Minute

// Counts limit what may be open at once. Nil is no limit.
type Counts struct {
	Sessions, Queries, Streams *int
}

// Limits say what is admitted. A query holds its place from before it runs until its engine has let go of it.
// It counts as a stream instead once it turns out to be endless, has waited a second for its client,
// or has been giving rows for a minute.
type Limits struct {
	Server, User Counts
	Engines      map[string]Counts
	// OperationsPerSession counts handles. Zero is no limit.
	OperationsPerSession int
	// Queue is how many operations may wait, and QueueTimeout for how long. A zero timeout is none.
	Queue        int
	QueueTimeout time.Duration
}

// Streams may take only some of the minimum buffers, so that they cannot starve queries of those either.
var (
	bufferMemory = admission.Resource{Setting: "of minimum buffers (half of fetch.memory, in bytes)"}
	streamMemory = admission.Resource{Setting: "of the minimum buffers of streams (three eighths of fetch.memory, in bytes)"}
)

func slot(needs []admission.Need, limit *int, setting, user string) []admission.Need {
	if limit == nil {
		return needs
	}
	return append(needs, admission.Need{Resource: admission.Resource{Setting: "limits." + setting, User: user}, Units: 1, Limit: int64(*limit)})
}

func (s *Session) admit() error {
	limits := &s.manager.options().Limits
	return s.manager.admission.Take(s.info.ID, slot(slot(nil, limits.User.Sessions, "sessions_per_user", s.User()), limits.Server.Sessions, "sessions", ""))
}

// admitTo returns the ID to release.
func (s *Session) admitTo(name string) (string, error) {
	id := s.idOn(name)
	return id, s.manager.admission.Take(id, slot(nil, s.manager.options().Limits.Engines[name].Sessions, "engines."+name+".sessions", ""))
}

func (s *Session) idOn(engineName string) string { return s.info.ID + " on " + engineName }

// role is what an operation counts as. A stream that starts is both.
type role uint8

const (
	asQuery role = 1 << iota
	asStream
)

func (o *Operation) needs(engineName string, r role) (needs []admission.Need) {
	m, user := o.session.manager, o.session.User()
	limits := &m.options().Limits
	add := func(kind string, forUser, forEngine, forServer *int) {
		needs = slot(slot(slot(needs, forUser, kind+"_per_user", user), forEngine, "engines."+engineName+"."+kind, ""), forServer, kind, "")
	}
	if r&asStream != 0 {
		add("streams", limits.User.Streams, limits.Engines[engineName].Streams, limits.Server.Streams)
		needs = append(needs, admission.Need{Resource: streamMemory, Units: fetch.MinimumBuffer, Limit: m.options().Budget.Usage().Reservable / 4 * 3})
	}
	if r&asQuery != 0 {
		add("queries", limits.User.Queries, limits.Engines[engineName].Queries, limits.Server.Queries)
	}
	return append(needs, admission.Need{Resource: bufferMemory, Units: fetch.MinimumBuffer, Limit: m.options().Budget.Usage().Reservable})
}

func (o *Operation) reserve(j job, r role) error {
	defer o.setQueued(0)
	if observer, started := o.session.manager.options().Observer, time.Now(); observer != nil {
		defer func() { observer.Admitted(o.engine, time.Since(started)) }()
	}
	needs := func() []admission.Need { return o.needs(j.settings.engine, r) }
	return o.session.manager.admission.Reserve(o.ctx, admission.Request{
		ID: o.id, User: o.session.User(), Needs: needs(), Renew: needs, Bytes: j.bytes,
		Waiting: func(place int, short admission.Need) {
			o.setQueued(place)
			o.log.add(fmt.Sprintf("Waiting in line at place %d, at the limit %s.", place, short))
		},
	})
}

func (o *Operation) setQueued(place int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.status.Queued, o.queuePlace = place > 0, place
}

// startStream does not take a place that a stream in the queue could have, unless it has waited for its own.
func (o *Operation) startStream(engineName string, r role) error {
	if r&asStream == 0 && o.session.manager.admission.WouldOvertake(o.id, o.needs(engineName, asStream)) {
		return engine.Errorf(engine.Exhausted, "The last place under limits.streams goes to a statement that has waited for it")
	}
	return o.becomeStream(engineName)
}

func (o *Operation) becomeStream(engineName string) error {
	return o.session.manager.admission.Exchange(o.id, o.needs(engineName, asStream))
}

// becomeStreamInTime is for an endless result that its engine cannot tell from a long one.
func (o *Operation) becomeStreamInTime(engineName string) (stop func()) {
	ctx, cancel := context.WithCancel(o.ctx)
	finished := make(chan struct{})
	timer := time.AfterFunc(longResultTime, func() {
		defer close(finished)
		await.Until(ctx, time.Second, func() bool { return o.becomeStream(engineName) == nil })
	})
	return func() {
		if cancel(); !timer.Stop() {
			<-finished
		}
	}
}

// makeRoom closes the oldest operation that has nothing more to give, if the session has all that it may. gohive never closes an update's.
func (s *Session) makeRoom() {
	s.mu.Lock()
	var operations []*Operation
	if s.isFull() {
		operations = slices.Collect(maps.Keys(s.operations))
	}
	s.mu.Unlock()
	operations = slices.DeleteFunc(operations, func(o *Operation) bool { return !o.isSpent() })
	if len(operations) > 0 {
		slices.MinFunc(operations, func(a, b *Operation) int { return a.started.Compare(b.started) }).end(errOperationExpired)
	}
}

// isFull needs s.mu.
func (s *Session) isFull() bool {
	limit := s.manager.options().Limits.OperationsPerSession
	return limit > 0 && len(s.operations) >= limit
}

func (o *Operation) isSpent() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.status.State != Running && o.ctx.Err() != nil && (o.buffer == nil || o.buffer.Status().Drained)
}

func settingsSize(values map[string]string) (size int) {
	for key, value := range values {
		size += len(key) + len(value)
	}
	return size
}
