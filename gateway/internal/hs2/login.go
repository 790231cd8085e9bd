package hs2

import (
	"cmp"
	"context"
	"errors"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/gateway/auth"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

const (
	// defaultLimitBeforeLogin has room for the settings of an OpenSession, and a long token.
	defaultLimitBeforeLogin = 2 << 20
	loginRefusedState       = "28000"
)

// limitBeforeLogin returns the size of the largest request that a stranger may send.
func (s *Server) limitBeforeLogin() int {
	return int(cmp.Or(s.Config().Limits.RequestBeforeLogin, defaultLimitBeforeLogin))
}

// ensureLogin logs a NOSASL client in with its first call. Other clients have logged in before that.
// NOSASL's only place for a password is OpenSession, so any other first call logs in with none.
func (c *connection) ensureLogin(ctx context.Context, request apache.TStruct) error {
	if c.identity != nil {
		return nil
	}
	open, isOpenSession := request.(*tcli.TOpenSessionReq)
	if isOpenSession && c.server.Logins.ChecksLogins() {
		return c.logIn(ctx, open.GetUsername(), open.GetPassword())
	}
	return c.logIn(ctx, "", "")
}

func (c *connection) logIn(ctx context.Context, user, password string) error {
	checked := c.place.Checking()
	defer checked()
	identity, err := c.server.Logins.LogIn(ctx, c.peer, c.via, user, password)
	if err != nil {
		return &engine.Error{Class: engine.Denied, SQLState: loginRefusedState, Message: err.Error()}
	}
	if err := c.place.LogIn(); err != nil {
		return engine.Errorf(engine.Exhausted, "%w", err)
	}
	c.setIdentity(identity)
	return nil
}

// setIdentity records a login, and lifts the limits on a client that has not had one.
func (c *connection) setIdentity(identity auth.Identity) {
	c.identity = &identity
	c.client.User = identity.User
	// A SASL login comes before there is a wire.
	if c.wire != nil {
		c.wire.LimitBeforeLogin = 0
	}
}

func isRefusedLogin(err error) bool {
	failure, ok := errors.AsType[*engine.Error](err)
	return ok && failure.SQLState == loginRefusedState
}
