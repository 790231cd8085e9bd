package hive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"regexp"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
	"github.com/tailgate-sql/tailgate/thrift"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// The settings that tell a server as whom to run a session.
const (
	proxyUser       = "hive.server2.proxy.user"
	kyuubiProxyUser = "kyuubi.session.proxy.user"
)

// isProxyUserKey reports whether a server could take a key for one of those.
// It is generous, since servers take several prefixes off a key.
func isProxyUserKey(key string) bool {
	// This is Java's trim, and Java ignores case by mapping it both ways.
	key = strings.TrimFunc(key, func(r rune) bool { return r <= ' ' })
	key = strings.ToLower(strings.ToUpper(key))
	return strings.HasSuffix(key, proxyUser) || strings.HasSuffix(key, kyuubiProxyUser)
}

// withoutProxyUser returns a copy of a client's settings without those that choose a user.
// The engine's account may act as anybody, so no client may say as whom.
func withoutProxyUser(settings map[string]string) map[string]string {
	settings = maps.Clone(settings)
	maps.DeleteFunc(settings, func(key, _ string) bool { return isProxyUserKey(key) })
	return settings
}

// impersonates reports whether the engine logs in with its own account, and asks to act as each session's user.
func (c *configuration) impersonates() bool {
	return c.Username != "" && (c.Impersonate == nil || *c.Impersonate)
}

// loadCredentials is LoadCredentials, after the checks that only this engine needs.
func (c *configuration) loadCredentials() (pool.Credentials, error) {
	if c.Token.IsSet() {
		return pool.Credentials{}, errors.New("token: HiveServer2's binary transport has no place for one; " +
			"use username and password")
	}
	if c.Impersonate != nil && c.Username == "" {
		return pool.Credentials{}, errors.New("impersonate: needs a username; " +
			"without one, each user logs in under their own name")
	}
	for key := range c.Properties {
		if c.impersonates() && isProxyUserKey(key) {
			return pool.Credentials{}, fmt.Errorf("properties: %s needs impersonate: false, "+
				"since it would replace each session's user", key)
		}
	}
	return c.LoadCredentials()
}

// endpointFor returns how to connect to a backend. It logs in as user only if the engine has no account.
func (d *driver) endpointFor(backend, user string) thrift.Endpoint {
	return thrift.Endpoint{
		Address:  backend,
		User:     cmp.Or(d.credentials.Username, user),
		Password: d.credentials.Password(),
		NoSASL:   d.Transport == noSASLTransport,
		TLS:      d.credentials.TLS,
	}
}

// logIn opens a connection, and adds to an error what the operator can do about it.
// It returns a *thrift.Error only for the refusal of a user's own name.
func (d *driver) logIn(ctx context.Context, endpoint thrift.Endpoint) (*thrift.Conn, error) {
	conn, err := thrift.Dial(ctx, endpoint)
	if err == nil {
		return conn, nil
	}
	if refusal, isRefused := errors.AsType[*thrift.Error](err); isRefused {
		if d.credentials.Username == "" {
			return nil, err
		}
		return nil, d.credentials.LoginRefused(pool.Redact(refusal.Message, endpoint.Password))
	}
	err = pool.ExplainTLS(err)
	if pool.IsAuthError(err) || ctx.Err() != nil || isDialError(err) {
		return nil, err
	}
	// A server that wants another protocol hangs up, or answers in its own.
	return nil, fmt.Errorf("%w; the engine's tls or transport may not be what the backend wants", err)
}

func isDialError(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}

// openSessionRequest returns the request that opens a session. It carries the password only where no handshake has.
func openSessionRequest(endpoint thrift.Endpoint, settings map[string]string) *tcli.TOpenSessionReq {
	request := &tcli.TOpenSessionReq{
		ClientProtocol: tcli.TProtocolVersion_HIVE_CLI_SERVICE_PROTOCOL_V10,
		Username:       &endpoint.User,
		Configuration:  settings,
	}
	if sendsPasswordInCall(endpoint) {
		request.Password = &endpoint.Password
	}
	return request
}

// sendsPasswordInCall reports whether there is a password and no SASL handshake to carry it.
func sendsPasswordInCall(endpoint thrift.Endpoint) bool {
	return endpoint.NoSASL && endpoint.Password != ""
}

var proxyRefusal = regexp.MustCompile(`Failed to validate proxy privilege|Proxy user substitution is not allowed`)

// explainOpenError adds to the error of an OpenSession call what the operator can do, and takes the password out.
func (d *driver) explainOpenError(endpoint thrift.Endpoint, err error) error {
	failure, isAnswer := errors.AsType[*engine.Error](err)
	if !isAnswer || pool.IsConnectionError(err) {
		return err
	}
	if d.impersonates() && proxyRefusal.MatchString(failure.Message) {
		failure = engine.Errorf(engine.Denied, "The backend does not let the engine's username act as this user: %s. "+
			"The operator can allow that with the backend's hadoop.proxyuser settings, or set impersonate: false",
			failure.Message)
	}
	if !sendsPasswordInCall(endpoint) {
		return failure
	}
	message := pool.Redact(failure.Message, endpoint.Password)
	const invalidAuthorization = "28"
	if strings.HasPrefix(failure.SQLState, invalidAuthorization) {
		return d.credentials.LoginRefused(message)
	}
	return &engine.Error{Class: failure.Class, SQLState: failure.SQLState, Code: failure.Code, Message: message}
}
