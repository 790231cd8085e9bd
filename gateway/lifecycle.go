package gateway

import (
	"context"
	"time"

	"github.com/tailgate-sql/tailgate/internal/flow/await"
)

// Shutdown is Close with a drain before it. The server turns unready and leaves ZooKeeper,
// and for shutdown.grace still takes sessions, while load balancers notice.
// It then refuses them, lets queries finish until shutdown.timeout, and ends what is left with an error that says why.
// An end of hurry skips the waits for load balancers and for queries. ctx covers all of it.
func (s *Server) Shutdown(ctx, hurry context.Context) error {
	c := s.current.Load().config.Shutdown
	s.stopping.Store(true)
	s.registration.Close()
	s.logger.Info("draining", "grace", c.Grace, "timeout", c.Timeout)
	select {
	case <-time.After(c.Grace):
	case <-hurry.Done():
	case <-ctx.Done():
	}
	finishing, cancel := context.WithTimeout(hurry, c.Timeout)
	defer cancel()
	s.sessions.Drain(ctx, finishing)
	s.awaitReplies(ctx)
	ctx, cancel = context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	return s.Close(ctx)
}

// closeTimeout is what the engines get to stop their backends' work.
const closeTimeout = 30 * time.Second

const replyPatience = time.Second

// awaitReplies lets the last errors reach their clients before the sockets close.
func (s *Server) awaitReplies(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, replyPatience)
	defer cancel()
	await.Until(ctx, 5*time.Millisecond, func() bool { return s.hs2.CallsInProgress()+s.admin.CallsInProgress() == 0 })
}
