package worker

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"maps"
	"slices"
	"syscall"

	"github.com/tailgate-sql/tailgate/engine/internal/worker/link"
	"github.com/tailgate-sql/tailgate/internal/flow/panics"
	"github.com/tailgate-sql/tailgate/internal/sessions/workers"
)

// receive acts on the worker's messages until there are no more, and leaves the process ending.
// A worker whose memory is corrupt may send anything, so a panic here ends only the worker.
func (p *process) receive() {
	err := panics.Catch(func() error {
		for {
			message, err := p.link.Receive()
			if err != nil {
				return err
			}
			if err := p.handle(message); err != nil {
				return err
			}
		}
	})
	hasHungUp := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET)
	if hasHungUp {
		p.end(workers.Crash, "")
		return
	}
	p.end(workers.Crash, "was ended because the link to it failed ("+err.Error()+")")
}

// handle acts on one message. It never waits for the worker or for a client.
func (p *process) handle(message link.Message) error {
	switch body := message.Body.(type) {
	case link.Record:
		return p.log(body)
	case link.Fatal:
		p.end(workers.Fatal, "was ended after a fatal error ("+body.Problem+")")
	case link.MayUseTopic:
		p.answer(message.Call, func() link.Answer { return link.Answer{Yes: p.mayUseTopic(body)} })
	case link.Add:
		p.answer(message.Call, func() link.Answer { return p.options.Totals.add(p, body) })
	case link.ViewQuestion:
		p.answer(message.Call, func() link.Answer { return p.answerForViews(body) })
	default:
		if c, ok := p.callOf(message); ok {
			return c.handle(message)
		}
	}
	return nil
}

// callOf returns the call that a message is about, and forgets it if the message is its last.
// Once the process is ending there is none, so that its calls fail for that reason and not for a consequence.
func (p *process) callOf(message link.Message) (c *call, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ending != nil {
		return nil, false
	}
	c, ok = p.calls[message.Call]
	if _, isLast := message.Body.(link.Done); isLast {
		delete(p.calls, message.Call)
	}
	return c, ok
}

// answer sends the answer to a question without waiting.
func (p *process) answer(question uint64, decide func() link.Answer) {
	p.inBackground(func() { _ = p.link.Send(question, decide()) })
}

func (p *process) mayUseTopic(question link.MayUseTopic) bool {
	p.mu.Lock()
	s := p.sessions[question.Session]
	p.mu.Unlock()
	if s == nil || s.info.MayUseTopic == nil {
		return false
	}
	return s.info.MayUseTopic(question.Cluster, question.Topic, question.Write)
}

// log writes one of the worker's records to the server's log.
func (p *process) log(record link.Record) error {
	var known struct {
		Level slog.Level
		Msg   string
	}
	var all map[string]any
	if err := errors.Join(json.Unmarshal(record.JSON, &known), json.Unmarshal(record.JSON, &all)); err != nil {
		return err
	}
	attributes := []slog.Attr{slog.Int("worker", p.PID())}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if key != slog.TimeKey && key != slog.LevelKey && key != slog.MessageKey {
			attributes = append(attributes, slog.Any(key, all[key]))
		}
	}
	p.options.Logger.LogAttrs(context.Background(), known.Level, known.Msg, attributes...)
	return nil
}
