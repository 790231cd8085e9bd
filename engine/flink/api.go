package flink

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/cells"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
	"github.com/tailgate-sql/tailgate/engine/internal/rest"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
)

const (
	// apiVersion is the oldest with a choice of row formats.
	apiVersion      = "/v2"
	maxRequestBytes = 100 << 20

	// The gateway's JSON fails for every statement, after it has taken effect, while the session has a bad time zone.
	// So it is asked for only where the types of the values matter.
	jsonRows, plainRows = "JSON", "PLAIN_TEXT"
)

var jsonHeader = http.Header{"Content-Type": {"application/json"}}

// call makes one attempt. body may be nil.
func (d *driver) call(ctx context.Context, method, url string, body, into any) (err error) {
	request := rest.Request{Method: method, URL: url, Header: jsonHeader}
	if body != nil {
		if request.Body, err = json.Marshal(body, cells.Lenient); err != nil {
			return err
		}
	}
	if len(request.Body) > maxRequestBytes {
		return engine.Errorf(engine.Exhausted, "The request is larger than the %d MiB that Flink takes", maxRequestBytes>>20)
	}
	reply, err := d.client.Once(ctx, request)
	if err != nil {
		return err
	}
	return readReply(reply, into)
}

func readReply(reply rest.Reply, into any) error {
	if reply.Status != http.StatusOK {
		return failureOf(reply)
	}
	if err := json.Unmarshal(reply.Body, into, cells.Lenient); err != nil {
		return notAGateway(reply)
	}
	return nil
}

// page is one answer to a fetch.
type page struct {
	ResultType    string `json:"resultType"`
	ResultKind    string `json:"resultKind"`
	IsQueryResult bool   `json:"isQueryResult"`
	JobID         string `json:"jobID"`
	Results       struct {
		// Columns comes with every page, and is read only from the first.
		Columns jsontext.Value `json:"columns"`
		Data    []struct {
			Kind   string         `json:"kind"`
			Fields jsontext.Value `json:"fields"`
		} `json:"data"`
	} `json:"results"`
}

func (p *page) isLast() bool { return p.ResultType == "EOS" }

func (p *page) rows() []jsontext.Value {
	rows := make([]jsontext.Value, len(p.Results.Data))
	for i, row := range p.Results.Data {
		rows[i] = row.Fields
	}
	return rows
}

// operation is a statement on the gateway. The gateway repeats the page of a token until the next is asked for.
type operation struct {
	driver *driver
	url    string
	token  int64
	format string
	log    func(string)
}

// submit needs the link's turn.
func (l *link) submit(ctx context.Context, sql string, settings map[string]string, format string, log func(string)) (*operation, error) {
	config := map[string]string{dialectOption: defaultDialect}
	maps.Copy(config, settings)
	var reply struct {
		Handle string `json:"operationHandle"`
	}
	err := l.call(ctx, http.MethodPost, l.url+"/statements", map[string]any{"statement": sql, "executionConfig": config}, &reply)
	if err != nil {
		return nil, err
	}
	return &operation{driver: l.driver, url: l.url + "/operations/" + url.PathEscape(reply.Handle), format: format, log: log}, nil
}

// nextPage waits while the statement is being planned. After that it does not wait, and the page may be empty.
func (o *operation) nextPage(ctx context.Context) (*page, error) {
	for started := time.Now(); ; {
		var p page
		err := o.replayed(ctx, http.MethodGet, "/result/"+strconv.FormatInt(o.token, 10)+"?rowFormat="+o.format, &p)
		switch {
		// This depends on the columns alone, so it happens on the first page or never.
		case errors.Is(err, errUnsendable) && o.format == jsonRows && o.token == 0:
			o.format = plainRows
			continue
		case err != nil:
			return nil, err
		case p.ResultType == "PAYLOAD" || p.isLast():
			o.token++
			return &p, nil
		case p.ResultType != "NOT_READY":
			return nil, engine.Errorf(engine.Internal, "Flink sent a page of the unknown type %q", p.ResultType)
		}
		if err := nextPoll(ctx, started); err != nil {
			return nil, err
		}
	}
}

// nextPoll adds at most 10 ms to the delay of a lively stream's rows, and spares the gateway on a quiet one.
func nextPoll(ctx context.Context, idleSince time.Time) error {
	longest := 10 * time.Millisecond
	if time.Since(idleSince) > 5*time.Second {
		longest = 50 * time.Millisecond
	}
	return await.NextPoll(ctx, idleSince, longest)
}

// close also cancels the job of a query. The gateway's /cancel refuses once a job has been submitted.
func (o *operation) close(ctx context.Context) error {
	return o.replayed(ctx, http.MethodDelete, "/close", &struct{}{})
}

func (o *operation) replayed(ctx context.Context, method, path string, into any) error {
	reply, err := o.driver.client.Replayed(ctx, rest.Request{Method: method, URL: o.url + path}, o.log)
	if err != nil {
		return err
	}
	return pool.WithNotRun(readReply(reply, into), false)
}

// discard closes an operation whose outcome is known.
func (l *link) discard(o *operation) {
	l.work.Go(func() { _ = o.close(l.ctx) }) // Closing the session closes it otherwise.
}

// listInTurn runs a statement that starts no job, and returns its rows with at least width cells each.
func (l *link) listInTurn(ctx context.Context, sql string, settings map[string]string, width int) ([][]string, error) {
	o, err := l.submit(ctx, sql, settings, plainRows, func(string) {})
	if err != nil {
		return nil, err
	}
	defer l.discard(o)
	var rows []jsontext.Value
	for {
		p, err := o.nextPage(ctx)
		if err != nil {
			return nil, err
		}
		if rows = append(rows, p.rows()...); p.isLast() {
			return cells.Texts(rows, width)
		}
	}
}

func (l *link) list(ctx context.Context, sql string, width int) ([][]string, error) {
	if err := l.turn.Lock(ctx); err != nil {
		return nil, err
	}
	defer l.turn.Unlock()
	return l.listInTurn(ctx, sql, nil, width)
}

func (l *link) names(ctx context.Context, sql string) ([]string, error) {
	return firstColumn(l.list(ctx, sql, 1))
}

func firstColumn(rows [][]string, err error) ([]string, error) {
	names := make([]string, len(rows))
	for i, row := range rows {
		names[i] = row[0]
	}
	return names, err
}
