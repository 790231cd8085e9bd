package gateway_test

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// poster opens a connection for each call, as PyHive does.
type poster struct {
	url    string
	header http.Header
	last   http.Header
}

type httpError struct{ text string }

func (e httpError) Error() string { return e.text }

func (p *poster) post(ctx context.Context, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header, request.Close = p.header, true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err = io.ReadAll(response.Body)
	if p.last = response.Header; response.StatusCode != http.StatusOK {
		return nil, httpError{response.Status + " " + string(body)}
	}
	return body, err
}

func (p *poster) Call(
	ctx context.Context, method string, args, result apache.TStruct,
) (meta apache.ResponseMeta, _ error) {
	buffer := apache.NewTMemoryBuffer()
	protocol := apache.NewTBinaryProtocolConf(buffer, nil)
	standard := apache.NewTStandardClient(protocol, protocol)
	if err := standard.Send(ctx, protocol, 7, method, args); err != nil {
		return meta, err
	}
	body, err := p.post(ctx, buffer.Next(buffer.Len()))
	buffer.Write(body)
	return meta, cmp.Or(err, standard.Recv(ctx, protocol, 7, method, result))
}

func (s *server) dialHTTP(path string, header http.Header) (*client, *poster) {
	p := &poster{url: "http://" + s.Addr().String() + path, header: header}
	return &client{TCLIServiceClient: tcli.NewTCLIServiceClient(p), t: s.t}, p
}

const basicAda, basicBob = "Basic YWRhOng=", "Basic Ym9iOng="

func TestASessionSpansHTTPConnectionsAtAnyPath(t *testing.T) {
	s := startServer(t, func(c *config.Config) { c.Session.DisconnectedTimeout = 1 })
	for _, path := range []string{"", "/cliservice", "/cliservice/", "//gateway/../hive"} {
		c, _ := s.dialHTTP(path, http.Header{"Authorization": {basicAda}, "Expect": {"100-continue"}})
		c.open(tcli.TProtocolVersion_HIVE_CLI_SERVICE_PROTOCOL_V10, nil)
		testkit.Equal(t, s.engine.LastSession.Load().User, "ada")
		operation := c.execute("endless rows:2 stall", false)
		c.expectPage(next(operation), 0, "1", "2")
		testkit.Equal(t, s.connect(nil).status(operation).GetOperationState(), tcli.TOperationState_FINISHED_STATE)
	}
}

func TestTheCookieStandsInForTheLogin(t *testing.T) {
	s := startServer(t)
	userWith := func(header http.Header) (user, cookie string) {
		c, p := s.dialHTTP("/", header)
		if _, err := c.OpenSession(t.Context(), &tcli.TOpenSessionReq{Username: new("from-request")}); err != nil {
			return err.Error()[:3] + " " + p.last.Get("WWW-Authenticate"), ""
		}
		return s.engine.LastSession.Load().User, p.last.Get("Set-Cookie")
	}
	_, given := userWith(http.Header{"Authorization": {basicAda}})
	testkit.Contains(t, given, "hive.server2.auth=", "HttpOnly", "Max-Age=86400")
	const forged, challenge = "hive.server2.auth=YWRh", `401 Basic realm="tailgate", charset="UTF-8"`
	for _, c := range []struct {
		header    http.Header
		user      string
		newCookie bool
	}{
		{http.Header{"Cookie": {given}}, "ada", false},
		{http.Header{"Cookie": {forged + ";" + given}, "Authorization": {basicAda}}, "ada", false},
		{http.Header{"Cookie": {given}, "Authorization": {basicBob}}, "bob", true},
		{http.Header{"Cookie": {forged}, "Authorization": {basicBob}}, "bob", true},
		{http.Header{"Cookie": {forged}}, challenge, false},
		{http.Header{"Authorization": {"Bearer token"}}, challenge, false},
		{http.Header{"Origin": {"https://example.org"}}, "403 ", false},
		{http.Header{}, "from-request", false},
	} {
		user, cookie := userWith(c.header)
		testkit.Equal(t, user, c.user)
		testkit.Equal(t, cookie != "", c.newCookie)
	}
}

func TestAnHTTPClientThatLeavesDuringAFetchStopsTheWork(t *testing.T) {
	s := startServer(t)
	c, _ := s.dialHTTP("/", http.Header{})
	c.open(tcli.TProtocolVersion_HIVE_CLI_SERVICE_PROTOCOL_V10, nil)
	operation := c.execute("endless stall", false)
	ctx, leave := context.WithCancel(t.Context())
	left := make(chan error)
	go func() {
		_, err := c.FetchResults(ctx, next(operation))
		left <- err
	}()
	s.awaitBlockedFetch()
	leave()
	testkit.Fails(t, <-left, "canceled")
	testkit.Eventually(t, "the engine has let go", func() bool { return s.engine.Results.Load() == 0 })
	testkit.Contains(t, c.failed(c.fetch(operation)), "disconnected")
}

func TestIdleHTTPConnectionsAreCountedAndEndWithTheServer(t *testing.T) {
	s := startServer(t)
	dialAndLeaveIdle := func() net.Conn {
		socket, err := new(net.Dialer).DialContext(t.Context(), "tcp", s.Addr().String())
		testkit.Must(t, err)
		t.Cleanup(func() { _ = socket.Close() })
		_, err = io.WriteString(socket, "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 0\r\n\r\n")
		testkit.Must(t, err)
		response, err := http.ReadResponse(bufio.NewReader(socket), nil)
		testkit.Must(t, err)
		testkit.Must(t, response.Body.Close())
		testkit.Equal(t, response.Close, false)
		return socket
	}
	awaitConnections := func(count int) {
		testkit.Eventually(t, fmt.Sprint(count, " connections are counted"), func() bool {
			_, metrics := s.get("/metrics")
			return strings.Contains(metrics, fmt.Sprintf("tailgate_connections %d\n", count))
		})
	}
	first := dialAndLeaveIdle()
	second := dialAndLeaveIdle()
	awaitConnections(2)
	testkit.Must(t, first.Close())
	awaitConnections(1)
	testkit.Must(t, s.Close(t.Context()))
	_, err := second.Read(make([]byte, 1))
	testkit.Fails(t, err, "EOF")
}

func TestHTTPRequestsThatAreNoCallGetAReason(t *testing.T) {
	s := startServer(t)
	status, text := testkit.Get(t, "http://"+s.Addr().String()+"/healthz")
	testkit.Equal(t, status, http.StatusMethodNotAllowed)
	testkit.Contains(t, text, "admin port")
	c, p := s.dialHTTP("/", http.Header{})
	for _, body := range []string{"", `{"sql": "SELECT 1"}`} {
		_, err := p.post(t.Context(), []byte(body))
		testkit.Fails(t, err, "400", "binary protocol")
	}
	_, err := p.Call(t.Context(), "GetLog", &tcli.TCLIServiceGetInfoArgs{
		Req: &tcli.TGetInfoReq{SessionHandle: s.connect(nil).session},
	}, nil)
	testkit.Fails(t, err, "Invalid method name")
	c.open(tcli.TProtocolVersion_HIVE_CLI_SERVICE_PROTOCOL_V10, nil)
	testkit.Contains(t, c.failed(c.ExecuteStatement(t.Context(), &tcli.TExecuteStatementReq{
		SessionHandle: c.session,
		Statement:     strings.Repeat(" ", 17<<20),
	})), "53000")
}

func TestEveryInfoTypeHasAnAnswerAndTheProductCanBeRenamed(t *testing.T) {
	c := startServer(t, func(c *config.Config) {
		c.Product = config.Product{Name: "Spark SQL", Version: "3.5.1"}
	}).connect(nil)
	answers := map[string]string{}
	for infoType := range tcli.TGetInfoType(10100) {
		if name := infoType.String(); strings.HasPrefix(name, "CLI_") {
			reply, err := c.GetInfo(t.Context(), &tcli.TGetInfoReq{SessionHandle: c.session, InfoType: infoType})
			c.succeeded(reply, err)
			answers[name] = reply.InfoValue.GetStringValue()
		}
	}
	testkit.Equal(t, len(answers), 48)
	testkit.Equal(t, answers["CLI_DBMS_NAME"], "Spark SQL")
	testkit.Equal(t, answers["CLI_DBMS_VER"], "3.5.1")
	testkit.Equal(t, answers["CLI_USER_NAME"], "ada")
}
