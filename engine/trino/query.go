package trino

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/cells"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
	"github.com/tailgate-sql/tailgate/engine/internal/rest"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

const (
	statementPath = "/v1/statement"
	farewellTime  = 200 * time.Millisecond
)

// page is one answer of the protocol.
type page struct {
	ID          string           `json:"id"`
	NextURI     string           `json:"nextUri"`
	Columns     jsontext.Value   `json:"columns"`
	Data        []jsontext.Value `json:"data"`
	Stats       statistics       `json:"stats"`
	Error       *failure         `json:"error"`
	UpdateType  string           `json:"updateType"`
	UpdateCount int64            `json:"updateCount"`
	Warnings    []struct {
		Message string `json:"message"`
	} `json:"warnings"`
}

// query follows a statement's chain of pages. Trino repeats a page until the next is asked for.
type query struct {
	link   *link
	header http.Header
	zone   *sessionZone
	report reporter
	// last is the latest page, and lastURL where it came from. nextURL is empty once the query is over.
	last             page
	lastURL, nextURL string
}

// submit starts nothing yet: Trino runs a statement only when its next page is asked for.
func (l *link) submit(ctx context.Context, request engine.Request) (*query, error) {
	header := l.snapshot(request.Settings)
	q := &query{link: l, header: http.Header{userHeader: header[userHeader]}, zone: newSessionZone(header), report: reporter{log: request.Log, progress: request.Progress}}
	reply, err := l.client.Once(ctx, rest.Request{Method: http.MethodPost, URL: l.backend + statementPath, Header: header, Body: []byte(request.SQL)})
	if err == nil {
		err = q.read(reply)
	}
	return q, pool.WithNotRun(err, true)
}

// advance waits for about a second if Trino has no news.
func (q *query) advance(ctx context.Context) error {
	reply, err := q.link.client.Replayed(ctx, rest.Request{Method: http.MethodGet, URL: q.nextURL, Header: q.header}, q.report.log)
	if err == nil && (reply.Status == http.StatusNotFound || reply.Status == http.StatusGone) {
		err = &pool.Loss{Cause: errors.New("Trino no longer has the query " + q.last.ID), BackendAlive: true}
	}
	if err == nil {
		q.lastURL = q.nextURL
		err = q.read(reply)
	}
	if pool.IsLoss(err) {
		// The coordinator may be there after all, but is not worth a long wait.
		ctx, cancel := context.WithTimeout(ctx, farewellTime)
		defer cancel()
		_ = q.cancel(ctx)
		q.nextURL = ""
	}
	return err
}

func (q *query) read(reply rest.Reply) error {
	if reply.Status != http.StatusOK {
		return refusalOf(reply)
	}
	var p page
	if json.Unmarshal(reply.Body, &p, cells.Lenient) != nil || p.ID == "" {
		return notACoordinator(reply)
	}
	q.last, q.nextURL = p, ""
	// Only the path is taken, so that no reply can send a call to a host that the configuration does not name.
	if _, path, found := strings.Cut(p.NextURI, statementPath+"/"); found {
		q.nextURL = q.link.backend + statementPath + "/" + path
	} else if p.NextURI != "" {
		return notACoordinator(reply)
	}
	q.link.follow(reply.Header)
	q.report.update(&p)
	if p.Error != nil {
		return p.Error.translate()
	}
	return nil
}

func (q *query) cancel(ctx context.Context) error {
	if q.nextURL == "" {
		return nil
	}
	reply, err := q.link.client.Replayed(ctx, rest.Request{Method: http.MethodDelete, URL: q.nextURL, Header: q.header}, func(string) {})
	if err == nil && reply.Status >= http.StatusMultipleChoices && reply.Status != http.StatusNotFound && reply.Status != http.StatusGone {
		return refusalOf(reply)
	}
	return err
}

// stop cancels a query whose caller has given up or failed, and reports whether it was an update that took effect anyway.
func (q *query) stop(ctx context.Context) (tookEffect bool) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pool.VerdictTime)
	defer cancel()
	if q.nextURL == "" {
		return false
	}
	err := q.cancel(ctx)
	for err == nil && q.nextURL != "" {
		err = q.advance(ctx)
	}
	return err == nil && q.last.UpdateType != ""
}

// run waits for the first rows, or for the end of an update. Until then a client can see progress,
// and JDBC's cancel does not queue behind a fetch.
func (l *link) run(ctx context.Context, request engine.Request) (engine.Result, error) {
	q, err := l.submit(ctx, request)
	// EXPLAIN ANALYZE of a write has an update type, and also rows that the user wants.
	explains := sqltext.FirstToken(request.SQL).Is("EXPLAIN")
	isUpdate := func() bool { return q.last.UpdateType != "" && !explains }
	for err == nil && q.nextURL != "" && (len(q.last.Data) == 0 || isUpdate()) {
		err = q.advance(ctx)
	}
	if err == nil && !isUpdate() {
		var r *result
		if r, err = newResult(q); err == nil {
			return r, nil
		}
	}
	if err != nil && !q.stop(ctx) {
		return nil, err
	}
	return engine.NewUpdateResult(q.last.UpdateCount), nil
}

// list runs a statement of our own to its end, and returns its rows with at least width cells each.
func (l *link) list(ctx context.Context, sql string, properties map[string]string, width int) ([][]string, error) {
	q, err := l.submit(ctx, pool.OwnRequest(sql, properties))
	rows := q.last.Data
	for err == nil && q.nextURL != "" {
		err = q.advance(ctx)
		rows = append(rows, q.last.Data...)
	}
	if err != nil {
		q.stop(ctx)
		return nil, err
	}
	return cells.Texts(rows, width)
}
