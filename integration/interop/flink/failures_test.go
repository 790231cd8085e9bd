//go:build interop

package flink

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/flink"
	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/integration/harness/remote"
	"github.com/tailgate-sql/tailgate/integration/harness/servers"
	"github.com/tailgate-sql/tailgate/internal/testing/enginekit"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// A proxy lets Flink answer each fetch, and then spoils two in three of the answers that have rows.
func lostRepliesLoseNoRow(t *testing.T, s stage) {
	target, err := url.Parse(s.gateway.Name)
	testkit.Must(t, err)
	var answersWithRows, spoiled atomic.Int64
	forward := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		forward.ServeHTTP(answer, r)
		body := answer.Body.Bytes()
		w.Header().Set("Content-Length", fmt.Sprint(len(body)))
		if rows := strings.Count(string(body), `"kind"`); rows > 0 && strings.Contains(r.URL.Path, "/result/") {
			switch answersWithRows.Add(1) % 3 {
			case 1:
				spoiled.Add(int64(rows))
				http.Error(w, "lost", http.StatusBadGateway)
				return
			case 2:
				spoiled.Add(int64(rows))
				body = body[:len(body)/2]
			}
		}
		w.WriteHeader(answer.Code)
		_, _ = w.Write(body)
	}))
	defer proxy.Close()

	const count = 30_000
	j := s.client.Connect(t, remote.Serve(t, "flink", "type: flink, backends: ["+proxy.URL+"]").URL)
	j.Run(numbersDDL(count, count/5))
	rows := strings.Fields(j.All("SELECT n FROM numbers"))
	testkit.Equal(t, len(rows), count)
	for i, row := range rows {
		testkit.Equal(t, row, fmt.Sprint(i+1))
	}
	t.Logf("%d rows were in answers that got lost", spoiled.Load())
	testkit.Equal(t, spoiled.Load() > 100, true)
}

// The session without heartbeats is the younger, so its expiry shows that the other's is overdue.
func heartbeatsKeepASession(t *testing.T, s stage) {
	gateway := s.StartGateway(t, harness.FreeAddress(t), "-Dsql-gateway.session.idle-timeout=4s",
		"-Dsql-gateway.session.check-interval=200ms")
	open := func(heartbeat string) *enginekit.User {
		pool := enginekit.Use(t, flink.Factory, "{backends: ["+gateway.Name+"], heartbeat: "+heartbeat+"}")
		user := enginekit.Open(t, pool, engine.SessionInfo{})
		user.Run(ticksDDL)
		return user
	}
	beating, silent := open("200ms"), open("1h")
	gateway.Await(t, "is expired")
	testkit.Equal(t, beating.Run("SHOW TABLES")+beating.Log.String(), "ticks")
	testkit.Equal(t, silent.Run("SHOW TABLES"), "")
	testkit.Contains(t, silent.Log.String(), "no longer has the session", "TABLE ticks")
}

func oneOfTwoGatewaysDies(t *testing.T, s stage) {
	remote.Failover{
		EngineType: "flink",
		Start:      func(tb testing.TB, address string) servers.Backend { return s.StartGateway(tb, address) },
		WhichPort:  "SET sql-gateway.endpoint.rest.port",
		Prepare: []string{
			"SET pipeline.name=mine", "CREATE CATALOG extra WITH ('type'='generic_in_memory')", "CREATE DATABASE shop",
			"USE shop", ticksDDL,
		},
		Restored: map[string]string{
			"SET pipeline.name": "pipeline.name|mine", "SHOW CURRENT DATABASE": "shop",
			"SHOW CATALOGS": "default_catalog\nextra",
		},
		Endless:   "SELECT * FROM ticks",
		Lost:      []string{"TABLE ticks", "of a lost query was stopped"},
		AfterLoss: func() { s.AwaitNoJob(t) },
	}.Play(t, s.client, s.gateway)
}
