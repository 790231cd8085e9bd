package gateway

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tailgate-sql/tailgate/gateway/internal/connlimit"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
)

const (
	// lastRepliesTimeout is what the last replies get to reach their clients.
	lastRepliesTimeout = time.Second
	// closeTimeout is what the engines get to stop their backends' work.
	closeTimeout = 30 * time.Second
)

// Shutdown is Close with a drain before it. The server turns unready and leaves ZooKeeper,
// and for shutdown.grace still takes sessions, while load balancers notice. It then refuses them,
// lets queries finish until shutdown.timeout, and ends what is left with an error that says why.
// An end of hurry skips the waits for load balancers and for queries. ctx covers all of it.
func (s *Server) Shutdown(ctx, hurry context.Context) error {
	c := s.config().Shutdown
	s.stopAdvertising()
	s.logger.Info("draining", "grace", c.Grace, "timeout", c.Timeout)
	select {
	case <-time.After(c.Grace):
	case <-hurry.Done():
	case <-ctx.Done():
	}

	finishing, cancel := context.WithTimeout(hurry, c.Timeout)
	defer cancel()
	s.sessions.Drain(ctx, finishing)
	s.awaitLastReplies(ctx)

	closing, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	return s.Close(closing)
}

// stopAdvertising tells load balancers and ZooKeeper to send no more clients.
func (s *Server) stopAdvertising() {
	s.stopping.Store(true)
	s.registration.Close()
}

// awaitLastReplies lets the errors of the drain reach their clients before the sockets close.
func (s *Server) awaitLastReplies(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lastRepliesTimeout)
	defer cancel()
	await.Until(ctx, 5*time.Millisecond, func() bool {
		return s.hs2.CallsInProgress() == 0 && s.admin.CallsInProgress() == 0
	})
}

// Close leaves ZooKeeper, drops the connections, stops all work, and closes the engines. It is safe to repeat.
// If ctx ends while an engine is still busy, the engines and the data directory stay open.
func (s *Server) Close(ctx context.Context) error {
	s.closeOnce.Do(func() { s.closeErr = s.closeParts(ctx) })
	return s.closeErr
}

// closeParts closes each part before those that it uses. It also follows a failed start, so any of them may be unset.
func (s *Server) closeParts(ctx context.Context) error {
	s.stopAdvertising()
	s.stop()
	defer s.audit.Close(ctx)
	if s.admin != nil {
		s.admin.Close(ctx)
	}
	for _, listener := range []*connlimit.Listener{s.listener, s.adminListener} {
		if listener != nil {
			_ = listener.Close()
		}
	}
	if s.sessions != nil {
		if err := s.sessions.Close(ctx); err != nil {
			return fmt.Errorf("an engine did not stop its work: %w", err)
		}
	}
	if s.hs2 != nil {
		s.hs2.Wait()
	}
	if s.budget != nil {
		s.budget.Close()
	}
	var problems []error
	for _, e := range s.engines {
		problems = append(problems, e.Close(ctx))
	}
	if s.releaseDataDir != nil {
		problems = append(problems, s.releaseDataDir())
	}
	return errors.Join(problems...)
}
