package session

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/fetch"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/session/internal/admission"
)

// longResultTime is how long a result may give rows before it counts as a stream.
const longResultTime = time.Minute

// Each admitted operation is promised a minimum buffer. Streams may take only some of those,
// so that they cannot starve queries of memory either.
var (
	bufferMemory = admission.Resource{Setting: "of minimum buffers (half of fetch.memory, in bytes)"}
	streamMemory = admission.Resource{
		Setting: "of the minimum buffers of streams (three eighths of fetch.memory, in bytes)",
	}
)

// needs lists what a session or an operation must be granted.
type needs []admission.Need

// addPlace adds one place under the named limit, if that is set. user is empty for a limit that all share.
func (n *needs) addPlace(limit *int, setting, user string) {
	if limit == nil {
		return
	}
	resource := admission.Resource{Setting: "limits." + setting, User: user}
	*n = append(*n, admission.Need{Resource: resource, Units: 1, Limit: int64(*limit)})
}

// addBuffer adds one minimum buffer out of so many bytes.
func (n *needs) addBuffer(resource admission.Resource, limit int64) {
	*n = append(*n, admission.Need{Resource: resource, Units: fetch.MinimumBuffer, Limit: limit})
}

// admit takes the session's place on the server. Sessions do not wait for one.
func (s *Session) admit() error {
	limits := &s.manager.options().Limits
	var wanted needs
	wanted.addPlace(limits.User.Sessions, "sessions_per_user", s.User())
	wanted.addPlace(limits.Server.Sessions, "sessions", "")
	return s.manager.admission.Take(s.info.ID, wanted)
}

// admitTo takes the session's place on an engine.
func (s *Session) admitTo(engineName string) error {
	var wanted needs
	wanted.addPlace(s.manager.options().Limits.Engines[engineName].Sessions, "engines."+engineName+".sessions", "")
	return s.manager.admission.Take(s.admissionIDOn(engineName), wanted)
}

func (s *Session) admissionIDOn(engineName string) string { return s.info.ID + " on " + engineName }

// role is what an operation counts as under the limits.
type role uint8

const (
	asQuery role = iota
	asStream
	// asStartingStream is both. It is for a query that is run again because it has turned out to be endless.
	asStartingStream
)

func (o *Operation) needs(r role) needs {
	options := o.session.manager.options()
	limits := &options.Limits
	user := o.session.User()
	reservable := options.Budget.Usage().Reservable
	var wanted needs
	if r != asQuery {
		wanted.addPlace(limits.User.Streams, "streams_per_user", user)
		wanted.addPlace(limits.Engines[o.engine].Streams, "engines."+o.engine+".streams", "")
		wanted.addPlace(limits.Server.Streams, "streams", "")
		wanted.addBuffer(streamMemory, reservable/4*3)
	}
	if r != asStream {
		wanted.addPlace(limits.User.Queries, "queries_per_user", user)
		wanted.addPlace(limits.Engines[o.engine].Queries, "engines."+o.engine+".queries", "")
		wanted.addPlace(limits.Server.Queries, "queries", "")
	}
	wanted.addBuffer(bufferMemory, reservable)
	return append(wanted, o.planningNeeds()...)
}

// waitForAdmission waits in the queue until the operation has all that its role needs.
func (o *Operation) waitForAdmission(j *job, r role) error {
	m := o.session.manager
	started := time.Now()
	err := m.admission.Reserve(o.ctx, admission.Request{
		ID:    o.id,
		User:  o.session.User(),
		Needs: o.needs(r),
		Renew: func() []admission.Need { return o.needs(r) },
		Bytes: j.queuedBytes,
		Waiting: func(place int, short admission.Need) {
			o.setQueuePlace(place)
			o.log.add(fmt.Sprintf("Waiting in line at place %d, at the limit %s.", place, short))
		},
	})
	m.hooks().Observer.Admitted(o.engine, time.Since(started))
	o.setQueuePlace(0)
	return err
}

// setQueuePlace takes zero for an operation that does not wait.
func (o *Operation) setQueuePlace(place int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queuePlace = place
	o.status.Queued = place > 0
}

// startStream is becomeStream for a result that has just turned out to be endless.
// It does not take a place that a stream in the queue could have, unless it has waited for its own.
func (o *Operation) startStream(admittedAs role) error {
	if admittedAs == asQuery && o.session.manager.admission.WouldOvertake(o.id, o.needs(asStream)) {
		return engine.Errorf(engine.Exhausted,
			"The last place under limits.streams goes to a statement that has waited for it")
	}
	return o.becomeStream()
}

// becomeStream exchanges the operation's place among the queries for one among the streams, if there is one.
func (o *Operation) becomeStream() error {
	return o.session.manager.admission.Exchange(o.id, o.needs(asStream))
}

// becomeStreamLater calls becomeStream after longResultTime, until that works or stop is called.
// It is for an endless result that its engine cannot tell from a long one.
func (o *Operation) becomeStreamLater() (stop func()) {
	ctx, cancel := context.WithCancel(o.ctx)
	finished := make(chan struct{})
	timer := time.AfterFunc(longResultTime, func() {
		defer close(finished)
		await.Until(ctx, time.Second, func() bool { return o.becomeStream() == nil })
	})
	return func() {
		cancel()
		hasFired := !timer.Stop()
		if hasFired {
			<-finished
		}
	}
}

// makeRoom closes the oldest operation that has nothing more to give, if the session has all that it may.
// Some clients never close an update's.
func (s *Session) makeRoom() {
	s.mu.Lock()
	isFull := s.isFull()
	s.mu.Unlock()
	if !isFull {
		return
	}
	spent := slices.DeleteFunc(s.openOperations(), func(o *Operation) bool { return !o.isSpent() })
	if len(spent) == 0 {
		return
	}
	oldest := slices.MinFunc(spent, func(a, b *Operation) int { return a.started.Compare(b.started) })
	oldest.end(errOperationExpired)
}

// isFull reports whether the session has as many operations as it may. It needs s.mu.
func (s *Session) isFull() bool {
	limit := s.manager.options().Limits.OperationsPerSession
	return limit > 0 && len(s.operations) >= limit
}
