package gateway_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/gateway"
	"github.com/tailgate-sql/tailgate/internal/testing/fakeengine"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type server struct {
	*gateway.Server
	t      *testing.T
	engine *fakeengine.Engine
	log    *testkit.Output
	config *config.Config
}

func testOptions(t *testing.T, e *fakeengine.Engine) gateway.Options {
	c := config.Default()
	c.Listen, c.Admin.Listen, c.DataDir = "127.0.0.1:0", "127.0.0.1:0", t.TempDir()
	c.Engines["fake"] = config.Engine{Type: "fake"}
	return gateway.Options{
		Config:    c,
		Factories: map[string]engine.Factory{"fake": e.Factory},
		Logger:    slog.New(slog.DiscardHandler),
	}
}

func startServer(t *testing.T, changes ...func(*config.Config)) *server {
	t.Helper()
	return startWith(t, func(options *gateway.Options) {
		for _, change := range changes {
			change(options.Config)
		}
	})
}

func startWith(t *testing.T, change func(*gateway.Options)) *server {
	t.Helper()
	s := &server{t: t, engine: &fakeengine.Engine{}, log: &testkit.Output{}}
	options := testOptions(t, s.engine)
	options.Logger = slog.New(slog.NewTextHandler(s.log, nil))
	change(&options)
	s.config = options.Config
	var err error
	s.Server, err = gateway.Start(t.Context(), options)
	testkit.Must(t, err)
	t.Cleanup(func() {
		testkit.Must(t, s.Close(context.Background()))
		testkit.Equal(t, s.engine.Sessions.Load()+s.engine.Results.Load(), 0)
	})
	return s
}

func (s *server) get(path string) (int, string) {
	s.t.Helper()
	return testkit.Get(s.t, "http://"+s.AdminAddr().String()+path)
}

// client makes the protocol's calls one by one.
type client struct {
	*tcli.TCLIServiceClient
	t       *testing.T
	conn    *thrift.Conn
	session *tcli.TSessionHandle
}

func (s *server) dial(endpoint thrift.Endpoint) *client {
	s.t.Helper()
	endpoint.Address = s.Addr().String()
	conn, err := thrift.Dial(s.t.Context(), endpoint)
	testkit.Must(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	return &client{TCLIServiceClient: tcli.NewTCLIServiceClient(conn), t: s.t, conn: conn}
}

func (s *server) connect(configuration map[string]string) *client {
	s.t.Helper()
	c := s.dial(thrift.Endpoint{User: "ada"})
	c.open(tcli.TProtocolVersion_HIVE_CLI_SERVICE_PROTOCOL_V10, configuration)
	return c
}

func (c *client) open(protocol tcli.TProtocolVersion, configuration map[string]string) *tcli.TOpenSessionResp {
	c.t.Helper()
	reply, err := c.OpenSession(c.t.Context(), &tcli.TOpenSessionReq{
		ClientProtocol: protocol,
		Username:       new("from-request"),
		Configuration:  configuration,
	})
	c.succeeded(reply, err)
	c.session = reply.SessionHandle
	return reply
}

type reply interface{ GetStatus() *tcli.TStatus }

// succeeded also checks that a success is the plain one, with no info messages.
func (c *client) succeeded(r reply, err error) {
	c.t.Helper()
	testkit.Must(c.t, err)
	testkit.Equal(c.t, r.GetStatus(), &tcli.TStatus{StatusCode: tcli.TStatusCode_SUCCESS_STATUS})
}

// failed returns the error as SQLSTATE and message.
func (c *client) failed(r reply, err error) string {
	c.t.Helper()
	testkit.Must(c.t, err)
	status := r.GetStatus()
	testkit.Equal(c.t, status.StatusCode, tcli.TStatusCode_ERROR_STATUS)
	if status.InfoMessages != nil {
		testkit.Contains(c.t, status.InfoMessages[0], "*java.sql.", ":0:-1")
	}
	return status.GetSqlState() + " " + status.GetErrorMessage()
}

func (c *client) execute(sql string, async bool) *tcli.TOperationHandle {
	c.t.Helper()
	reply, err := c.ExecuteStatement(c.t.Context(),
		&tcli.TExecuteStatementReq{SessionHandle: c.session, Statement: sql, RunAsync: async})
	c.succeeded(reply, err)
	return reply.OperationHandle
}

func (c *client) status(operation *tcli.TOperationHandle) *tcli.TGetOperationStatusResp {
	c.t.Helper()
	reply, err := c.GetOperationStatus(c.t.Context(), &tcli.TGetOperationStatusReq{OperationHandle: operation})
	c.succeeded(reply, err)
	return reply
}

func (c *client) fetch(operation *tcli.TOperationHandle) (*tcli.TFetchResultsResp, error) {
	return c.FetchResults(c.t.Context(), &tcli.TFetchResultsReq{OperationHandle: operation, MaxRows: 1000})
}

func (c *client) expectPage(request *tcli.TFetchResultsReq, offset int64, values ...string) {
	c.t.Helper()
	page, err := c.FetchResults(c.t.Context(), request)
	c.succeeded(page, err)
	testkit.Equal(c.t, page.HasMoreRows, new(len(values) > 0))
	column := &tcli.TStringColumn{Values: append([]string{}, values...), Nulls: make([]byte, (len(values)+7)/8)}
	testkit.Equal(c.t, page.Results, &tcli.TRowSet{
		StartRowOffset: offset,
		Rows:           []*tcli.TRow{},
		Columns:        []*tcli.TColumn{{StringVal: column}},
	})
}

func next(operation *tcli.TOperationHandle) *tcli.TFetchResultsReq {
	return &tcli.TFetchResultsReq{OperationHandle: operation, MaxRows: 1000}
}

func (s *server) awaitBlockedFetch() {
	s.t.Helper()
	testkit.Eventually(s.t, "a fetch is waiting", func() bool {
		_, metrics := s.get("/metrics")
		return strings.Contains(metrics, "tailgate_active_fetches 1\n")
	})
}
