package gateway

import (
	"github.com/tailgate-sql/tailgate/internal/security/audit"
	"github.com/tailgate-sql/tailgate/internal/sessions/workers"
)

// newRoster makes the list of an engine's worker processes. It stays empty for an engine that has none.
func (s *Server) newRoster(engineName string) *workers.Roster {
	roster := &workers.Roster{OnLoss: func(loss workers.Loss) { s.recordLoss(engineName, loss) }}
	s.rosters[engineName] = roster
	return roster
}

// recordLoss counts the loss of a worker. The audit log gets an event for it, and one for each statement in it.
func (s *Server) recordLoss(engineName string, loss workers.Loss) {
	s.metrics.WorkerLost(engineName, loss.Reason)
	lost := audit.Event{Kind: audit.WorkerLost, Outcome: audit.Failed, Engine: engineName, Reason: loss.Message}
	summary := lost
	summary.Count = int64(len(loss.Running))
	s.audit.Record(summary)
	for _, running := range loss.Running {
		event := lost
		event.User = running.User
		event.Session = running.Session
		event.Operation = running.Operation
		event.Statement = running.SQL
		s.audit.Record(event)
	}
}
