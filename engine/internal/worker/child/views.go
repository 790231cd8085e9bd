package child

import (
	"context"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/worker/link"
	"github.com/tailgate-sql/tailgate/internal/sessions/upkeep"
)

// keeper is the proxy of the server's upkeep.Keeper. Each call waits for its answer, which keeps them in order.
type keeper struct{ host *host }

func (k keeper) Admit(view upkeep.View) error {
	if refusal := k.host.ask(link.AdmitView{View: view}).Error; refusal != nil {
		return refusal
	}
	return nil
}

func (k keeper) Report(all []upkeep.View) { k.host.ask(link.ReportViews{All: all}) }

func (k keeper) Start(ctx context.Context, view upkeep.View) (upkeep.Run, error) {
	// A view that crashed the worker any earlier would fail the start of the whole server.
	select {
	case <-k.host.started:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	r := k.host.newRun(ctx)
	answer := k.host.ask(link.PermitRun{Run: r.id, View: view})
	if answer.Error != nil {
		r.Close()
		return nil, answer.Error
	}
	r.owner = *answer.Owner
	if answer.Yes {
		r.owner.MayUseTopic = r.mayUseTopic
	}
	// A run that has ended meanwhile says why through its context.
	_ = r.BeginWork()
	return r, nil
}

// run is the proxy of an upkeep.Run.
type run struct {
	host   *host
	id     uint64
	owner  engine.SessionInfo
	ctx    context.Context
	cancel context.CancelCauseFunc
}

func (h *host) newRun(ctx context.Context) *run {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastRun++
	r := &run{host: h, id: h.lastRun}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	h.runs[r.id] = r
	return r
}

func (r *run) Owner() engine.SessionInfo { return r.owner }

func (r *run) Context() context.Context { return r.ctx }

func (r *run) mayUseTopic(cluster, topic string, write bool) bool {
	return r.host.ask(link.RunMayUseTopic{Run: r.id, Cluster: cluster, Topic: topic, Write: write}).Yes
}

func (r *run) BeginWork() error {
	select {
	case answer := <-r.host.send(link.BeginWork{Run: r.id}):
		if !answer.Yes {
			// The server's message that says so is on its way.
			r.cancel(upkeep.ErrRightsChanged)
		}
	case <-r.ctx.Done():
	}
	return context.Cause(r.ctx)
}

func (r *run) EndWork(hasAdvanced bool) {
	// There may be no session to notice a fatal error. The view is still at work if this ends the worker.
	if !hasAdvanced {
		r.host.recheckHealth(r.ctx)
	}
	r.host.ask(link.EndWork{Run: r.id, HasAdvanced: hasAdvanced})
}

func (r *run) Close() {
	r.cancel(nil)
	r.host.ask(link.CloseRun{Run: r.id})
	r.host.mu.Lock()
	defer r.host.mu.Unlock()
	delete(r.host.runs, r.id)
}
