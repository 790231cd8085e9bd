package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
)

// session runs each call on its current link, and replaces a link that is lost.
type session struct {
	pool   *pool
	user   string
	logger *slog.Logger
	binder Binder
	// rebinding lets one call at a time look for a new backend.
	rebinding await.Turn
	// farewells counts the lost links that are being cleaned up after. ctx ends that.
	ctx       context.Context
	stop      context.CancelFunc
	farewells sync.WaitGroup

	mu      sync.Mutex
	current *binding
	// unreported waits for the next statement, since a catalog call has no log.
	unreported Damage
}

// binding is a link in use. session.mu guards loss and users.
type binding struct {
	Link
	backend string
	loss    *Loss
	// users counts the calls in progress and the open results.
	users int
}

// acquire returns a link that is not known to be lost. The caller releases it.
func (s *session) acquire(ctx context.Context) (*binding, error) {
	if err := s.rebinding.Lock(ctx); err != nil {
		return nil, err
	}
	defer s.rebinding.Unlock()
	s.leaveIfMasked()
	s.mu.Lock()
	old, loss := s.current, s.current.loss
	if loss == nil {
		old.users++
	}
	s.mu.Unlock()
	if loss == nil {
		return old, nil
	}

	var damage Damage
	b, err := s.pool.bind(ctx, s.user, func(backend string) (link Link, err error) {
		link, damage, err = s.binder.Rebind(ctx, backend)
		return link, err
	})
	if err != nil {
		return nil, err
	}
	s.pool.countSessions(old.backend, -1)
	s.logger.Warn("session rebound", "from", old.backend, "to", b.backend, "cause", loss.Cause, "lost", damage.Notes, "unrestored", damage.Unrestored)
	moved := fmt.Sprintf("The session on %s was lost (%v), and has been opened again on %s with its settings and database.", old.backend, loss, b.backend)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unreported.Notes = append(append(lastOf(s.unreported.Notes, maxNotes), moved), damage.Notes...)
	s.unreported.Unrestored = append(lastOf(s.unreported.Unrestored, maxNotes), damage.Unrestored...)
	s.current, b.users = b, 1
	return b, nil
}

const maxNotes = 16

func lastOf[T any](list []T, count int) []T { return list[max(0, len(list)-count):] }

func (s *session) release(b *binding) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b.users--; b.users == 0 && b.loss != nil {
		s.farewells.Go(func() { s.cleanUpAfter(b) })
	}
}

// cleanUpAfter does not leave orphans to the next statement, since a client that has had an error often sends none.
func (s *session) cleanUpAfter(lost *binding) {
	lost.Abandon()
	if !s.binder.HasOrphans() {
		return
	}
	if b, err := s.acquire(s.ctx); err != nil {
		s.logger.Warn("work of a lost backend may still run", "backend", lost.backend, "error", err)
	} else {
		s.release(b)
	}
}

// notice returns the Loss in err, if there is one, and retires the link unless that still works. The caller still holds b.
func (s *session) notice(b *binding, err error) *Loss {
	loss, lost := errors.AsType[*Loss](err)
	if !lost || s.isLost(b) {
		return loss
	}
	ctx, cancel := context.WithTimeout(s.ctx, secondOpinionTime)
	defer cancel()
	if !loss.BackendAlive && b.Check(ctx) == nil {
		return loss
	}
	s.pool.report(b.backend, loss)
	s.mu.Lock()
	defer s.mu.Unlock()
	b.loss = cmp.Or(b.loss, loss)
	return loss
}

func (s *session) isLost(b *binding) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return b.loss != nil
}

func (s *session) explain(b *binding, loss *Loss, outcome string) error {
	if !s.isLost(b) {
		return engine.Errorf(engine.Unavailable, "A call to the backend %s of the engine %s failed: %w. %s", b.backend, s.pool.name, loss.Cause, outcome)
	}
	return engine.Errorf(engine.Unavailable, "The backend %s of the engine %s was lost: %w. %s The next statement will open the session anew.",
		b.backend, s.pool.name, loss.Cause, outcome)
}

// attempt repeats call for as long as that is known to be harmless.
// On success the caller has to release the binding.
func attempt[T any](ctx context.Context, s *session, call func(Link) (T, error)) (value T, b *binding, err error) {
	for left := len(s.pool.setup.Load().Backends); ; left-- {
		if b, err = s.acquire(ctx); err != nil {
			return value, nil, err
		}
		if value, err = call(b); err == nil {
			return value, b, nil
		}
		loss := s.notice(b, err)
		s.release(b)
		switch {
		case loss == nil:
			return value, nil, err
		case !loss.NotRun:
			return value, nil, s.explain(b, loss, "The statement may have run, so it was not tried again.")
		case left == 0:
			return value, nil, s.explain(b, loss, "The statement was not run.")
		}
	}
}

func (s *session) Execute(ctx context.Context, request engine.Request) (engine.Result, error) {
	inner, b, err := attempt(ctx, s, func(link Link) (engine.Result, error) {
		if err := s.reportDamage(request.Log); err != nil {
			return nil, err
		}
		return link.Execute(ctx, request)
	})
	if err != nil {
		return nil, err
	}
	return &result{Result: inner, session: s, binding: b}, nil
}

func (s *session) reportDamage(log func(string)) error {
	s.mu.Lock()
	damage := s.unreported
	s.unreported = Damage{}
	s.mu.Unlock()
	for _, note := range damage.Notes {
		log(note)
	}
	if len(damage.Unrestored) > 0 {
		return engine.Errorf(engine.Unavailable, "The statement was not run. The session lost its backend, and the new one refused %s. "+
			"Later statements will run without that.", strings.Join(damage.Unrestored, "; and "))
	}
	return nil
}

func (s *session) Close(ctx context.Context) error {
	defer s.stop()
	await.Group(ctx, &s.farewells, s.stop)
	defer s.pool.countSessions(s.current.backend, -1)
	if s.current.loss != nil {
		return nil
	}
	ctx, cancel := LastChance(ctx)
	defer cancel()
	err := s.current.Close(ctx)
	if IsLoss(err) {
		return nil // What the session held went with its backend.
	}
	return err
}

type result struct {
	engine.Result
	session *session
	binding *binding
	closed  bool
}

func (r *result) Next(ctx context.Context) (engine.Batch, error) {
	batch, err := r.Result.Next(ctx)
	if loss := r.session.notice(r.binding, err); loss != nil {
		err = r.session.explain(r.binding, loss, "The result is incomplete.")
	}
	return batch, err
}

func (r *result) Close(ctx context.Context) error {
	if r.closed {
		return nil
	}
	r.closed = true
	defer r.session.release(r.binding)
	wasLost := r.session.isLost(r.binding)
	if wasLost {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, farewellTime)
		defer cancel()
	}
	if err := r.Result.Close(ctx); r.session.notice(r.binding, err) == nil && !wasLost {
		return err
	}
	return nil
}
