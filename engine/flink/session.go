package flink

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/await"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
	"github.com/tailgate-sql/tailgate/internal/sqltext"
)

// session is what is kept here of a user's session, to open it again on another gateway.
type session struct {
	*driver
	info       engine.SessionInfo
	properties map[string]string
	journal    pool.Journal

	mu sync.Mutex
	// jobs are those of the queries that are open. They go on in the cluster when their gateway dies.
	jobs           map[string]bool
	inStatementSet bool
}

func (d *driver) NewBinder(info engine.SessionInfo) (pool.Binder, error) {
	own, err := options(info.Settings)
	if err != nil {
		return nil, err
	}
	properties, _ := options(d.Properties) // The factory has checked them.
	maps.Copy(properties, own)
	return &session{driver: d, info: info, properties: properties, jobs: map[string]bool{}}, nil
}

// link is a session on one gateway.
type link struct {
	*session
	url string
	// turn is held while a statement is planned. The gateway plans one at a time,
	// and would keep the HTTP call of the next waiting, where it could not be cancelled.
	turn chan struct{}

	// ctx ends with the link. work counts the statements that their callers have given up on, and the operations being closed.
	ctx           context.Context
	stop          context.CancelFunc
	work, beating sync.WaitGroup
}

// open closes the link again if prepare fails.
func (s *session) open(ctx context.Context, backend string, prepare func(*link) error) (pool.Link, error) {
	var reply struct {
		Handle string `json:"sessionHandle"`
	}
	request := map[string]any{"sessionName": "tailgate " + s.info.User + " " + s.info.ID, "properties": s.properties}
	if err := s.call(ctx, http.MethodPost, backend+apiVersion+"/sessions", request, &reply); err != nil {
		return nil, err
	}
	l := &link{session: s, url: backend + apiVersion + "/sessions/" + url.PathEscape(reply.Handle), turn: make(chan struct{}, 1)}
	l.ctx, l.stop = context.WithCancel(context.Background())
	l.beating.Go(func() {
		await.Every(l.ctx, s.Heartbeat, func() {
			_ = s.call(l.ctx, http.MethodPost, l.url+"/heartbeat", nil, &struct{}{}) // The next statement finds out for itself.
		})
	})
	if err := prepare(l); err != nil {
		pool.Abandon(l)
		return nil, err
	}
	return l, nil
}

func (s *session) Bind(ctx context.Context, backend string) (pool.Link, error) {
	return s.open(ctx, backend, func(l *link) error {
		catalog, database := pool.StartingPoint(s.info)
		if catalog != "" {
			if err := l.use(ctx, "USE CATALOG "+sqltext.Flink.QuoteName(catalog)); err != nil {
				return err
			}
		}
		if database == "" {
			return nil
		}
		return l.useDatabase(ctx, []string{database}, func(string) {})
	})
}

func (s *session) Rebind(ctx context.Context, backend string) (_ pool.Link, damage pool.Damage, _ error) {
	opened, err := s.open(ctx, backend, func(l *link) (err error) {
		stopped, err := l.stopOrphans(ctx)
		if err != nil {
			return err
		}
		const lead = "Lost with it, unless their catalog is stored outside the gateway"
		damage, err = s.journal.Replay(ctx, lead, func(sql string) error {
			_, err := l.list(ctx, sql, 0)
			return err
		})
		damage.Notes = append(damage.Notes, stopped...)
		return err
	})
	if err == nil && s.setInStatementSet(false) {
		damage.Unrestored = append(damage.Unrestored, "the statement set that had been begun")
	}
	return opened, damage, err
}

// stopOrphans works where the new gateway serves the same cluster as the lost one.
func (l *link) stopOrphans(ctx context.Context) (notes []string, _ error) {
	l.mu.Lock()
	jobs := slices.Sorted(maps.Keys(l.jobs))
	l.mu.Unlock()
	for _, job := range jobs {
		_, err := l.listInTurn(ctx, "STOP JOB "+sqltext.Flink.QuoteString(job), map[string]string{"client.timeout": "5s"}, 0)
		switch {
		case pool.IsLoss(err) || ctx.Err() != nil:
			return nil, cmp.Or(err, ctx.Err())
		case err != nil:
			notes = append(notes, "The job "+job+" of a lost query could not be stopped, and may still run on its cluster: "+err.Error())
		default:
			notes = append(notes, "The job "+job+" of a lost query was stopped.")
		}
		l.setRunning(job, false)
	}
	return notes, nil
}

func (s *session) setRunning(job string, running bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if running {
		s.jobs[job] = true
	} else {
		delete(s.jobs, job)
	}
}

func (s *session) setInStatementSet(in bool) (was bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	was, s.inStatementSet = s.inStatementSet, in
	return was
}

func (l *link) takeTurn(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	select {
	case l.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (l *link) endTurn() { <-l.turn }

// Close first lets cancelled statements come to an end, since closing the session under one could leave its job behind.
func (l *link) Close(ctx context.Context) error {
	await.Group(ctx, &l.work, l.stop)
	l.stop()
	l.beating.Wait()
	return l.call(ctx, http.MethodDelete, l.url, nil, &struct{}{})
}
