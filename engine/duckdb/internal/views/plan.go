package views

import (
	"context"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
)

// shownOutage is how long a read waits for its brokers before the view shows that it is retrying.
const shownOutage = 10 * time.Second

// job says how a view's query is to be run.
type job struct {
	definition
	// user is whose rights it has.
	user           engine.SessionInfo
	skipsMalformed bool
	// request has the callbacks for the log and the meters.
	request engine.Request
	// store needs no Schema and no Prefix.
	store runtime.ViewStore
}

// plan is a view's query, ready to run in a session of its own.
type plan struct {
	*runtime.Materializer
	session *runtime.Session
	script  runtime.Script
}

// plan takes a view's query through the front end, the catalog and the runtime, as a client's would go.
func (m *Manager) plan(ctx context.Context, j job) (_ *plan, err error) {
	clusters := m.clustersFor(j)
	p := &plan{session: m.DB.NewSession(j.Owner, clusters)}
	defer func() {
		if err != nil {
			p.session.Close()
		}
	}()
	stored := m.Catalog.NewSession(p.session, clusters, j.user.MayUseTopic)
	front := m.Frontend.NewSession(stored, p.session, clusters)
	if err := front.LogIn(ctx, engine.SessionInfo{Admin: j.user.Admin}); err != nil {
		return nil, err
	}
	if err := p.session.SetTimeZone(ctx, j.TimeZone); err != nil {
		return nil, err
	}
	if err := p.session.RestoreSearchPath(ctx, j.SearchPath); err != nil {
		return nil, err
	}
	statement, err := frontend.ReadStored(j.Query)
	if err != nil {
		return nil, err
	}
	p.script, err = front.Translate(ctx, statement, j.request.Log)
	if err != nil {
		return nil, err
	}
	binding, err := stored.Bind(ctx, p.script)
	if err != nil {
		return nil, err
	}
	j.store.Schema, j.store.Prefix = m.Catalog.ViewStore(), j.ID
	_, err = binding.Run(ctx, func() (engine.Result, error) { return nil, p.materialize(ctx, front, j) })
	if err != nil {
		return nil, err
	}
	return p, nil
}

// materialize plans the script, whose topics have their views.
func (p *plan) materialize(ctx context.Context, front *frontend.Session, j job) error {
	script, _, err := front.RewriteByBinding(ctx, p.script, false)
	if err != nil {
		return err
	}
	p.Materializer, err = p.session.Materialize(ctx, script, j.request, j.store)
	return front.AdviseOnReservedWords(ctx, script, err)
}

func (p *plan) close() {
	p.Close()
	p.session.Close()
}

// clustersFor returns the clusters as a job reads them.
func (m *Manager) clustersFor(j job) stream.Clusters {
	clusters := stream.Clusters{}
	for name, cluster := range m.Clusters.SeenBy(j.user.MayUseTopic) {
		cluster.OutageTimeout = min(cluster.OutageTimeout, shownOutage)
		cluster.SkipsMalformed = j.skipsMalformed
		clusters[name] = cluster
	}
	return clusters
}
