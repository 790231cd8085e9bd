package gateway

import (
	"cmp"
	"context"
	"errors"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/tailgate-sql/tailgate/gateway/internal/login"
	"github.com/tailgate-sql/tailgate/session"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

func agreedProtocol(request *tcli.TOpenSessionReq) tcli.TProtocolVersion {
	return max(0, min(request.ClientProtocol, tcli.TProtocolVersion_HIVE_CLI_SERVICE_PROTOCOL_V11))
}

func (c *connection) openSession(ctx context.Context, request *tcli.TOpenSessionReq) (apache.TStruct, error) {
	protocol := agreedProtocol(request)
	s, err := c.client.Open(ctx, session.Login{
		User:          cmp.Or(c.identity.User, request.GetUsername(), login.Anonymous),
		Groups:        c.identity.Groups,
		Interface:     c.via,
		Protocol:      int(protocol),
		Configuration: request.Configuration,
	})
	if err != nil {
		return nil, err
	}
	return &tcli.TOpenSessionResp{
		Status:                success,
		ServerProtocolVersion: protocol,
		SessionHandle:         &tcli.TSessionHandle{SessionId: writeHandle(s.Handle())},
		// JDBC fails without the map.
		Configuration: map[string]string{},
	}, nil
}

func protocolOf(s *session.Session) tcli.TProtocolVersion { return tcli.TProtocolVersion(s.Protocol()) }

func (c *connection) closeSession(ctx context.Context, request *tcli.TCloseSessionReq) (apache.TStruct, error) {
	s, err := c.client.Session(sessionHandle(request.SessionHandle))
	if err == nil {
		err = s.Close(ctx)
	}
	return &tcli.TCloseSessionResp{Status: success}, ignoreInvalidHandle(err)
}

// ignoreInvalidHandle makes closing safe to repeat.
func ignoreInvalidHandle(err error) error {
	if errors.Is(err, session.ErrInvalidHandle) {
		return nil
	}
	return err
}

func (c *connection) setClientInfo(_ context.Context, request *tcli.TSetClientInfoReq) (apache.TStruct, error) {
	s, err := c.client.Session(sessionHandle(request.SessionHandle))
	if err != nil {
		return nil, err
	}
	c.server.logger.Debug("client info", "session", s.Handle().String(), "application", request.Configuration["ApplicationName"])
	return &tcli.TSetClientInfoResp{Status: success}, nil
}
