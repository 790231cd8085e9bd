// Package thrift is a Go client for HiveServer2 servers.
//
// Start with Connect, which opens a session that runs statements. To make the protocol's calls one by one, use Dial
// with package tcli, into which the protocol's structures are generated.
package thrift

import (
	"context"
	"fmt"

	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// Client is one session on a connection of its own. One goroutine at a time may use it
// and its operations, except that Operation.Cancel and Operation.Observe may be called from anywhere.
type Client struct {
	endpoint Endpoint
	conn     *Conn
	rpc      *tcli.TCLIServiceClient
	handle   *tcli.TSessionHandle
}

// Connect opens a session. settings may be nil; the key "use:database" picks the database.
func Connect(ctx context.Context, endpoint Endpoint, settings map[string]string) (*Client, error) {
	conn, err := Dial(ctx, endpoint)
	if err != nil {
		return nil, err
	}
	rpc := tcli.NewTCLIServiceClient(conn)
	handle, err := openSession(ctx, rpc, endpoint, settings)
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return &Client{endpoint: endpoint, conn: conn, rpc: rpc, handle: handle}, nil
}

func openSession(
	ctx context.Context, rpc *tcli.TCLIServiceClient, endpoint Endpoint, settings map[string]string,
) (*tcli.TSessionHandle, error) {
	request := &tcli.TOpenSessionReq{
		ClientProtocol: tcli.TProtocolVersion_HIVE_CLI_SERVICE_PROTOCOL_V10,
		Username:       &endpoint.User,
		Configuration:  settings,
	}
	if endpoint.logsInWithSession() {
		request.Password = &endpoint.Password
	}
	reply, err := checked(rpc.OpenSession(ctx, request))
	if err != nil {
		return nil, err
	}
	if reply.ServerProtocolVersion < tcli.TProtocolVersion_HIVE_CLI_SERVICE_PROTOCOL_V6 {
		return nil, fmt.Errorf("the server speaks %s, and this client needs V6 or later", reply.ServerProtocolVersion)
	}
	return reply.SessionHandle, nil
}

// Submit starts a statement and does not wait for it.
func (c *Client) Submit(ctx context.Context, sql string) (*Operation, error) {
	request := &tcli.TExecuteStatementReq{SessionHandle: c.handle, Statement: sql, RunAsync: true}
	reply, err := checked(c.rpc.ExecuteStatement(ctx, request))
	if err != nil {
		return nil, err
	}
	return &Operation{client: c, handle: reply.OperationHandle}, nil
}

// Close ends the session and its connection.
func (c *Client) Close(ctx context.Context) error {
	_, err := checked(c.rpc.CloseSession(ctx, &tcli.TCloseSessionReq{SessionHandle: c.handle}))
	closeErr := c.conn.Close()
	if err != nil {
		return err
	}
	return closeErr
}

// dialAgain opens a second connection as the same user, and returns it with the function that closes it.
func (c *Client) dialAgain(ctx context.Context) (_ *Conn, closeConn func(context.Context) error, _ error) {
	if c.endpoint.logsInWithSession() {
		second, err := Connect(ctx, c.endpoint, nil)
		if err != nil {
			return nil, nil, err
		}
		return second.conn, second.Close, nil
	}
	conn, err := Dial(ctx, c.endpoint)
	if err != nil {
		return nil, nil, err
	}
	return conn, func(context.Context) error { return conn.Close() }, nil
}
