package child

import (
	"context"
	"reflect"
	"sync"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/worker/link"
)

// State is the part of a session that the server keeps for the next worker.
type State = link.State

// Restorable is an optional interface of an engine.Session. One without it starts again as it was at its login.
type Restorable interface {
	// State returns a copy of the session's state. It is called after every statement, also beside others.
	State() State
	// Restore gives a session that has just been opened, with no database, the settings and the database of an
	// earlier one. It returns a phrase for each that it could not, such as "the database sales (it does not exist)".
	Restore(ctx context.Context, state State) (unrestored []string)
}

// session is an engine's session.
type session struct {
	engine.Session

	// mu keeps the reports of concurrent statements in order. reported is the latest.
	mu       sync.Mutex
	reported State
}

func (h *host) open(c *call, open link.Open) (unrestored []string, _ error) {
	info := open.Info
	if open.ChecksTopics {
		// The server is asked each time, since a reload may change the answer.
		info.MayUseTopic = func(cluster, topic string, write bool) bool {
			return h.ask(link.MayUseTopic{Session: open.Session, Cluster: cluster, Topic: topic, Write: write}).Yes
		}
	}
	if open.Restore != nil {
		// The session may have left the database of its login, and dropped it.
		info.Database = ""
	}
	opened, err := h.currentEngine().Open(c.ctx, info)
	if err != nil {
		return nil, err
	}
	if restorable, ok := opened.(Restorable); ok && open.Restore != nil {
		// Half a restore would lose settings for good, since the state that comes of it replaces the earlier one.
		unrestored = restorable.Restore(context.WithoutCancel(c.ctx), *open.Restore)
	}
	s := &session{Session: opened}
	s.reportState(h.link, c.id)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.sessions[open.Session] = s
	return unrestored, nil
}

func (h *host) session(id uint64) *session {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.sessions[id]
}

func (h *host) closeSession(ctx context.Context, id uint64) error {
	h.mu.Lock()
	s := h.sessions[id]
	delete(h.sessions, id)
	h.mu.Unlock()
	return s.Close(ctx)
}

// reportState queues the session's state if it has changed, so that the server has it before the call's outcome.
func (s *session) reportState(l *link.Link, call uint64) {
	restorable, ok := s.Session.(Restorable)
	if !ok {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	state := restorable.State()
	if !reflect.DeepEqual(state, s.reported) {
		s.reported = state
		l.Queue(call, state, nil)
	}
}
