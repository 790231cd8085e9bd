package gateway

import (
	"cmp"
	"context"
	"errors"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/version"
	"github.com/tailgate-sql/tailgate/session"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

func agreedProtocol(request *tcli.TOpenSessionReq) tcli.TProtocolVersion {
	return max(0, min(request.ClientProtocol, tcli.TProtocolVersion_HIVE_CLI_SERVICE_PROTOCOL_V11))
}

func (c *connection) openSession(ctx context.Context, request *tcli.TOpenSessionReq) (apache.TStruct, error) {
	protocol := agreedProtocol(request)
	s, err := c.client.Open(ctx, session.Login{
		User:          cmp.Or(c.wire.User, request.GetUsername(), "anonymous"),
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

var infoTexts = map[tcli.TGetInfoType]string{
	tcli.TGetInfoType_CLI_SERVER_NAME:           version.Product,
	tcli.TGetInfoType_CLI_DATA_SOURCE_NAME:      version.Product,
	tcli.TGetInfoType_CLI_DBMS_NAME:             version.Product,
	tcli.TGetInfoType_CLI_DBMS_VER:              version.Number,
	tcli.TGetInfoType_CLI_IDENTIFIER_QUOTE_CHAR: "`",
	tcli.TGetInfoType_CLI_SEARCH_PATTERN_ESCAPE: `\`,
	tcli.TGetInfoType_CLI_ODBC_KEYWORDS:         "",
}

func infoText(text string) *tcli.TGetInfoValue { return &tcli.TGetInfoValue{StringValue: &text} }

func (c *connection) getInfo(_ context.Context, request *tcli.TGetInfoReq) (apache.TStruct, error) {
	s, err := c.client.Session(sessionHandle(request.SessionHandle))
	if err != nil {
		return nil, err
	}
	reply := &tcli.TGetInfoResp{Status: success}
	switch request.InfoType {
	case tcli.TGetInfoType_CLI_USER_NAME:
		reply.InfoValue = infoText(s.User())
	case tcli.TGetInfoType_CLI_MAX_COLUMN_NAME_LEN, tcli.TGetInfoType_CLI_MAX_SCHEMA_NAME_LEN, tcli.TGetInfoType_CLI_MAX_TABLE_NAME_LEN:
		// Zero is ODBC's "no fixed limit".
		reply.InfoValue = &tcli.TGetInfoValue{LenValue: new(int64(0))}
	default:
		text, known := infoTexts[request.InfoType]
		if !known {
			return nil, engine.Errorf(engine.Unsupported, "GetInfo type %d is not supported", request.InfoType)
		}
		reply.InfoValue = infoText(text)
	}
	return reply, nil
}
