package worker

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/worker/link"
	"github.com/tailgate-sql/tailgate/internal/sessions/workers"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
)

const (
	// maxOpenAttempts lets a login outlive a worker, but not end one after another.
	maxOpenAttempts = 2
	// maxUnreported is how many lines about earlier losses a session keeps for its next statement.
	maxUnreported = 16
)

// The SQLSTATEs of a statement that was lost with its transaction, and of those that are refused after that.
const (
	transactionRolledBack = "40000"
	inFailedTransaction   = "25P02"
)

// lostState says how a session differs from what it was in an earlier worker.
type lostState struct {
	// notes go to the log of the next statement.
	notes []string
	// unrestored are settings or a database that could not be restored. Without them the next statement could do
	// something other than what was meant, so it is refused.
	unrestored []string
}

// keep notes the state that the worker has reported.
func (s *Session) keep(state link.State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state = &state
}

// lastState returns a state that does not change, or nil.
func (s *Session) lastState() *link.State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

// currentProcess returns the process that has the session, and opens the session again if that one is ending.
func (s *Session) currentProcess(ctx context.Context) (*process, error) {
	if err := s.reopenMu.Lock(ctx); err != nil {
		return nil, err
	}
	defer s.reopenMu.Unlock()
	lost := s.process
	if !lost.isEnding() {
		return lost, nil
	}
	select {
	case <-lost.exited:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	state := s.lastState()
	unrestored, err := s.open(ctx, state)
	if err != nil {
		return nil, err
	}
	s.noteLoss(lost, state, unrestored)
	return s.process, nil
}

// open opens the session in the running process, with the given state if that is not nil.
func (s *Session) open(ctx context.Context, state *link.State) (unrestored []string, _ error) {
	open := link.Open{Session: s.id, Info: s.info, ChecksTopics: s.info.MayUseTopic != nil, Restore: state}
	for attempts := 0; ; {
		p, err := s.engine.running(ctx)
		if err != nil {
			return nil, err
		}
		p.attach(s)
		value, err := p.invoke(ctx, s, open)
		if err == nil {
			s.process = p
			unrestored, _ = value.([]string)
			return unrestored, nil
		}
		p.detach(s)
		if state != nil {
			// The worker may have reported a new state before it was lost.
			s.keep(*state)
		}
		if !errors.Is(err, errNotSent) {
			attempts++
		}
		if !p.isEnding() || attempts == maxOpenAttempts {
			return nil, err
		}
	}
}

// noteLoss keeps what the next statement has to be told, of a session that had the given state in the lost process.
func (s *Session) noteLoss(lost *process, state *link.State, unrestored []string) {
	restored := "with its settings and database"
	if state == nil {
		restored = "as it was at the login"
		state = &link.State{}
	}
	notes := []string{lost.describeLoss() + ". The session has been opened again " + restored + "."}
	if state.Transient != "" {
		notes = append(notes, "Lost with the worker: "+state.Transient+".")
	}
	s.engine.options.Logger.Warn("session restored", "session", s.info.ID,
		"lost", state.Transient, "lost_transaction", state.InTransaction, "unrestored", len(unrestored))

	s.mu.Lock()
	defer s.mu.Unlock()
	s.unreported = lostState{
		notes:      slices.Concat(lastOf(s.unreported.notes, maxUnreported), notes),
		unrestored: slices.Concat(lastOf(s.unreported.unrestored, maxUnreported), unrestored),
	}
	if state.InTransaction {
		s.lostTransaction = lost.describeLoss()
	}
}

// lastOf returns the end of a list, with at most count elements.
func lastOf(list []string, count int) []string { return list[max(0, len(list)-count):] }

// answerAfterLoss tells the user, once, what the loss of a worker has cost the session. It answers the statement
// itself if that must not run: a client that has not noticed would otherwise commit the rest of a transaction,
// or work in the wrong database.
func (s *Session) answerAfterLoss(
	statement *parsed.Statement, log func(string),
) (_ engine.Result, isAnswered bool, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, note := range s.unreported.notes {
		log(note)
	}
	s.unreported.notes = nil

	if s.lostTransaction != "" && isRollback(statement) {
		s.lostTransaction = ""
		return engine.NewUpdateResult(0), true, nil
	}
	if s.lostTransaction != "" {
		return nil, true, &engine.Error{
			Class:    engine.Invalid,
			SQLState: inFailedTransaction,
			Message: "The statement was not run, because the session's transaction was lost. " +
				s.lostTransaction + ". Send ROLLBACK to go on",
		}
	}
	unrestored := s.unreported.unrestored
	if len(unrestored) == 0 {
		return nil, false, nil
	}
	s.unreported.unrestored = nil
	return nil, true, engine.Errorf(engine.Unavailable,
		"The statement was not run. The session lost its worker process, and the new one refused %s. "+
			"Later statements will run without that", strings.Join(unrestored, "; and "))
}

func isRollback(statement *parsed.Statement) bool {
	r := statement.Head()
	if !statement.IsSingle() || !r.AcceptAny("ROLLBACK", "ABORT") {
		return false
	}
	r.AcceptAny("TRANSACTION", "WORK")
	return r.Done()
}

// explainLoss returns the error of a statement that was lost with its process.
// outcome says what has become of it, if it cannot have changed anything.
func (c *call) explainLoss(outcome string) error {
	err := c.process.lossError()
	kind := c.statement.Kind()
	// Settings go back to what the last statement that finished has left. A table's rows go with the transaction.
	leavesNoTrace := kind == parsed.Set || kind == parsed.Use || isRollback(c.statement) ||
		kind == parsed.Write && c.wasInTransaction
	switch {
	case c.statement.MayWrite() && !leavesNoTrace:
		err.SQLState = workers.OutcomeUnknown
		outcome = "The statement's outcome is unknown: it may have taken effect, so check before you run it again"
	case c.wasInTransaction:
		err.SQLState = transactionRolledBack
	}
	next := "The session goes on"
	if c.wasInTransaction {
		next = "The session's transaction has ended; send ROLLBACK to go on"
	}
	err.Message += ". " + outcome + ". " + next
	return err
}
