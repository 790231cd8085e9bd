package child

import (
	"bytes"
	"context"
	"errors"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/util"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/worker/link"
	"github.com/tailgate-sql/tailgate/internal/flow/eof"
	"github.com/tailgate-sql/tailgate/internal/sessions/planning"
)

// pieceSize is about the most that is sent as one batch. A larger one would hold up the other results,
// and the server would have to take all of it into its own memory.
const pieceSize = 4 << 20

// execute runs a statement, sends its result, and closes that.
func (h *host) execute(c *call, execute link.Execute, done *link.Done) error {
	s := h.session(execute.Session)
	result, err := s.Execute(planning.WithGrant(c.ctx, execute.Planning), h.withCallbacks(c, execute))
	s.reportState(h.link, c.id)
	if need, ok := errors.AsType[*planning.Need](err); ok {
		done.Need = need
		return nil
	}
	if err != nil {
		return err
	}
	defer func() {
		closeResult := func() error { return result.Close(context.WithoutCancel(c.ctx)) }
		done.CloseError = link.Flatten(catchPanic(closeResult))
	}()

	info := result.Info()
	started := link.Started{
		Unbounded:    info.Unbounded,
		Changelog:    info.Changelog,
		OnDemand:     info.OnDemand,
		RowsAffected: info.RowsAffected,
	}
	if info.Schema == nil {
		h.link.Queue(c.id, started, nil)
		h.link.FlushSoon()
		return nil
	}
	if info.OnDemand {
		c.credit.Store(0)
	}
	out := &sender{link: h.link, call: c, isOnDemand: info.OnDemand, endMayFollow: !info.Unbounded}
	out.writer, out.takesSlices, err = link.NewRowWriter(&out.encoded, info.Schema)
	if err != nil {
		return unsendable(err)
	}
	defer func() { _ = out.writer.Close() }() // That frees its dictionaries. What it writes is not sent.
	h.link.Queue(c.id, started, out.encoded.Bytes())
	h.link.FlushSoon()
	return out.sendAll(result)
}

// withCallbacks returns the request with functions that reach the server's.
func (h *host) withCallbacks(c *call, execute link.Execute) engine.Request {
	send := func(body any) {
		h.link.Queue(c.id, body, nil)
		h.link.FlushSoon()
	}
	request := execute.Request
	request.Log = func(line string) { send(link.Log{Line: line}) }
	request.Progress = func(progress engine.Progress) { send(progress) }
	if execute.HasMeter {
		request.Meter = c.meters.open
	}
	return request
}

func unsendable(err error) error {
	return engine.Errorf(engine.Unsupported, "The result cannot be passed on by the worker process: %w", err)
}

// sender sends the rows of one result.
type sender struct {
	link *link.Link
	call *call
	// writer encodes into encoded.
	writer      link.RowWriter
	takesSlices bool
	encoded     bytes.Buffer
	// isOnDemand means that the server asks for each batch.
	isOnDemand bool
	// endMayFollow is set until a finite result has sent a batch. Most have only one, and the end can share its write.
	endMayFollow bool
}

// sendAll sends batches until the result ends or fails. It asks for one only when the server has room for it.
func (s *sender) sendAll(result engine.Result) error {
	for {
		if err := s.call.awaitCredit(); err != nil {
			return err
		}
		batch, err := result.Next(s.call.ctx)
		if eof.Is(err) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := s.sendInPieces(batch); err != nil {
			return err
		}
	}
}

// sendInPieces takes over a batch.
func (s *sender) sendInPieces(batch engine.Batch) error {
	defer batch.Rows.Release()
	pieces := util.TotalRecordSize(batch.Rows)/pieceSize + 1
	if pieces == 1 || !s.takesSlices {
		return s.send(batch)
	}
	rows := batch.Rows.NumRows()
	step := max(rows/pieces, 1)
	for from := int64(0); from < rows; from += step {
		if err := s.call.awaitCredit(); err != nil {
			return err
		}
		to := min(from+step, rows)
		piece := engine.Batch{Rows: batch.Rows.NewSlice(from, to)}
		if batch.Changes != nil {
			piece.Changes = batch.Changes[from:to]
		}
		err := s.send(piece)
		piece.Rows.Release()
		if err != nil {
			return err
		}
	}
	return nil
}

// spareBuffers has a *[]byte to encode a batch into. A result that waits for its client holds none.
var spareBuffers = sync.Pool{New: func() any { return new([]byte) }}

// borrowBuffer gives s.encoded its room, until giveBack is called.
func (s *sender) borrowBuffer() (giveBack func()) {
	spare := spareBuffers.Get().(*[]byte)
	s.encoded = *bytes.NewBuffer(*spare)
	return func() {
		s.encoded.Reset()
		if s.encoded.Cap() <= 2*pieceSize {
			*spare = s.encoded.Bytes()
			spareBuffers.Put(spare)
		}
		s.encoded = bytes.Buffer{}
	}
}

func (s *sender) send(batch engine.Batch) error {
	giveBack := s.borrowBuffer()
	defer giveBack()
	if err := s.writer.Write(batch.Rows); err != nil {
		return unsendable(err)
	}
	s.call.credit.Add(-s.cost())
	s.call.meters.report(s.link, s.call.id)
	s.link.Queue(s.call.id, link.Rows{Changes: batch.Changes}, s.encoded.Bytes())
	if s.endMayFollow {
		s.link.FlushSoon()
	} else {
		s.link.Flush()
	}
	s.endMayFollow = false
	return nil
}

// cost returns the credit that the encoded batch takes.
func (s *sender) cost() int64 {
	if s.isOnDemand {
		return link.Demand
	}
	return link.Cost(int64(s.encoded.Len()))
}

func (c *call) addCredit(bytes int64) {
	c.credit.Add(bytes)
	select {
	case c.credited <- struct{}{}:
	default:
	}
}

// awaitCredit waits until the result has some of its window left. It fails once the call has been cancelled.
func (c *call) awaitCredit() error {
	for c.credit.Load() <= 0 && c.ctx.Err() == nil {
		select {
		case <-c.credited:
		case <-c.ctx.Done():
		}
	}
	return context.Cause(c.ctx)
}
