package flink

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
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
	turn await.Turn

	// ctx ends with the link. work counts the statements that their callers have given up on, and the operations being closed.
	ctx           context.Context
	stop          context.CancelFunc
	work, beating sync.WaitGroup
}

const openingPatience = time.Second

// open closes the link again if prepare fails.
func (s *session) open(ctx context.Context, backend string, prepare func(*link) error) (*link, error) {
	var reply struct {
		Handle string `json:"sessionHandle"`
	}
	request := map[string]any{"sessionName": "tailgate " + s.info.User + " " + s.info.ID, "properties": s.properties}
	// Only the reply names what has to be closed.
	var watcher sync.WaitGroup
	defer watcher.Wait()
	lingering, cancel := await.Lingering(ctx, context.Background(), &watcher, openingPatience)
	defer cancel()
	if err := s.call(lingering, http.MethodPost, backend+apiVersion+"/sessions", request, &reply); err != nil {
		if strings.Contains(err.Error(), "count of active sessions exceeds") {
			err = &pool.Loss{Cause: err, BackendAlive: true}
		}
		return nil, err
	}
	l := &link{session: s, url: backend + apiVersion + "/sessions/" + url.PathEscape(reply.Handle), turn: await.NewTurn()}
	l.ctx, l.stop = context.WithCancel(context.Background())
	l.beating.Go(func() {
		await.Every(l.ctx, s.Heartbeat, func() {
			_ = l.Check(l.ctx) // The next statement finds out for itself.
		})
	})
	// Nobody else has the link yet, so it needs no turn, and a cancel can simply end it.
	stopWatching := context.AfterFunc(ctx, l.stop)
	err := prepare(l)
	if !stopWatching() {
		err = context.Cause(ctx)
	}
	if err != nil {
		l.Abandon()
		return nil, err
	}
	return l, nil
}

func (s *session) Bind(ctx context.Context, backend string) (pool.Link, error) {
	return s.open(ctx, backend, func(l *link) error {
		catalog, database := pool.StartingPoint(s.info)
		if catalog != "" {
			if err := l.use("USE CATALOG " + sqltext.Flink.QuoteName(catalog)); err != nil {
				return err
			}
		}
		if database == "" {
			return nil
		}
		return l.useDatabase([]string{database}, func(string) {})
	})
}

func (s *session) Rebind(ctx context.Context, backend string) (_ pool.Link, damage pool.Damage, _ error) {
	l, err := s.open(ctx, backend, func(l *link) (err error) {
		damage, err = s.journal.Replay(ctx, "Lost with it, unless their catalog is stored outside the gateway", func(sql string) error {
			_, err := l.ask(sql, 0)
			return err
		})
		return err
	})
	if err != nil {
		return nil, damage, err
	}
	if s.setInStatementSet(false) {
		damage.Unrestored = append(damage.Unrestored, "the statement set that had been begun")
	}
	// This comes after the settings, which may say which cluster to use.
	damage.Notes = append(damage.Notes, l.stopOrphans()...)
	return l, damage, nil
}

// stopOrphans works where the new gateway serves the same cluster as the lost one.
func (l *link) stopOrphans() (notes []string) {
	l.mu.Lock()
	jobs := slices.Sorted(maps.Keys(l.jobs))
	l.mu.Unlock()
	for _, job := range jobs {
		_, err := l.listInTurn(l.ctx, "STOP JOB "+sqltext.Flink.QuoteString(job), map[string]string{"client.timeout": "5s"}, 0)
		if err != nil {
			notes = append(notes, "The job "+job+" of a lost query could not be stopped, and may still run on its cluster: "+err.Error())
		} else {
			notes = append(notes, "The job "+job+" of a lost query was stopped.")
		}
		l.setRunning(job, false)
	}
	return notes
}

func (s *session) HasOrphans() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.jobs) > 0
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

// Check is a heartbeat.
func (l *link) Check(ctx context.Context) error {
	return l.call(ctx, http.MethodPost, l.url+"/heartbeat", nil, &struct{}{})
}

func (l *link) Abandon() { pool.CloseSoon(l) }

// Close first lets cancelled statements come to an end, since closing the session under one could leave its job behind.
func (l *link) Close(ctx context.Context) error {
	await.Group(ctx, &l.work, l.stop)
	l.stop()
	l.beating.Wait()
	ctx, cancel := pool.LastChance(ctx)
	defer cancel()
	return l.call(ctx, http.MethodDelete, l.url, nil, &struct{}{})
}
