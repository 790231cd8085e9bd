package hs2

import (
	"context"
	"errors"
	"time"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/gateway/auth"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

const (
	// loginTimeout is how long a NOSASL client has for its first call, which logs it in.
	loginTimeout      = 30 * time.Second
	loginRefusedState = "28000"
)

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
	identity, err := c.server.Logins.LogIn(ctx, c.peer, c.via, user, password)
	if err != nil {
		return &engine.Error{Class: engine.Denied, SQLState: loginRefusedState, Message: err.Error()}
	}
	c.setIdentity(identity)
	return nil
}

// setIdentity records a login, and lifts the limits on a client that has not had one.
func (c *connection) setIdentity(identity auth.Identity) {
	c.identity = &identity
	c.client.User = identity.User
	if c.loginTimer != nil {
		c.loginTimer.Stop()
		c.wire.Unauthenticated = false
	}
}

func isRefusedLogin(err error) bool {
	failure, ok := errors.AsType[*engine.Error](err)
	return ok && failure.SQLState == loginRefusedState
}
