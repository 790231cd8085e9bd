// Package auth is the interface for a way to log in that a program which embeds the gateway brings along.
//
// Implement [Authenticator], and pass it to the gateway in its options.
package auth

import (
	"context"
	"crypto/x509"
	"errors"
	"time"
)

// Authenticator says who a client is. It may be called concurrently.
type Authenticator interface {
	// Authenticate returns the identity that the credentials prove. For credentials that it does not accept,
	// it returns an error that wraps ErrRejected, and the next Authenticator is then tried.
	// Any other error means that it could not tell. Errors are logged, so they must hold no secret.
	Authenticate(ctx context.Context, credentials Credentials) (Identity, error)
}

// Directory is an optional interface of an Authenticator. It gives the groups of a user whom another acts for.
type Directory interface {
	// Lookup returns a user's identity, or an error that wraps ErrRejected for a user that it does not know.
	Lookup(ctx context.Context, user string) (Identity, error)
}

// ErrRejected is for credentials that are wrong, or of a kind that an Authenticator does not take.
var ErrRejected = errors.New("rejected")

// Credentials are what a client has shown. Any of them may be missing.
type Credentials struct {
	User, Password string
	// Token is from an Authorization: Bearer header. Binary transports have none, and carry a token as the password.
	Token string
	// Certificate has been verified against tls.client_ca_file.
	Certificate *x509.Certificate
	// Address is the client's host and port.
	Address string
}

// Identity is who a client has proved to be.
type Identity struct {
	// User is the name in its one spelling, which access rules compare exactly.
	User   string
	Groups []string
	// Expires, unless it is zero, is when the credentials must be shown again over HTTP.
	Expires time.Time
}
