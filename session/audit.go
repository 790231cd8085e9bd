package session

import (
	"cmp"
	"errors"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/security/audit"
)

// record adds who it is about, and the outcome that err stands for.
func (s *Session) record(event audit.Event, err error) {
	log := s.manager.options().Audit
	if log == nil {
		return
	}
	event.Session, event.User, event.Proxy = s.info.ID, s.User(), s.proxy()
	if event.Outcome = cmp.Or(event.Outcome, outcomeOf(err)); err != nil {
		event.Reason = s.secrets.Text(err.Error())
	}
	log.Record(event)
}

func outcomeOf(err error) string {
	failure, _ := errors.AsType[*engine.Error](err)
	switch {
	case err == nil:
		return audit.OK
	case failure != nil && failure.Class == engine.Denied:
		return audit.Refused
	case failure != nil && failure.Class == engine.Cancelled:
		return audit.Cancelled
	}
	return audit.Failed
}

func (j *job) event() audit.Event {
	return audit.Event{Kind: audit.Statement, Client: j.address, Engine: j.settings.engine, Statement: j.statement, Call: j.call}
}

// recordEnd counts the rows that the engine has given or changed.
func (o *Operation) recordEnd(j job, err error) {
	status, event := o.Status(), j.event()
	rows, _ := o.rows.read(o.started)
	event.Operation, event.Milliseconds, event.Rows = o.id, audit.Since(o.started), new(rows+status.RowsAffected)
	o.session.record(event, err)
}

func (o *Operation) recordStreaming(j job) {
	event := j.event()
	event.Operation, event.Outcome = o.id, audit.Streaming
	o.session.record(event, nil)
}
