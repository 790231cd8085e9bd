package gateway

import (
	"context"

	"github.com/tailgate-sql/tailgate/internal/sessions/ledger"
)

// withViews returns a context in which an engine's Starter finds the policy for its materialized views,
// and hands over their ledger.
func (s *Server) withViews(ctx context.Context, engineName string) context.Context {
	return ledger.WithGateway(ctx, ledger.Gateway{
		Policy:   s.policy,
		Register: func(views *ledger.Ledger) { s.ledgers[engineName] = views },
	})
}

// tellViewsOfLogin gives a user's groups to their views on every engine, also those that the session will not use.
func (s *Server) tellViewsOfLogin(user string, login ledger.Login) {
	for _, views := range s.ledgers {
		views.LogIn(user, login)
	}
}
