package login

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tailgate-sql/tailgate/gateway/auth"
	"github.com/tailgate-sql/tailgate/internal/security/audit"
	"github.com/tailgate-sql/tailgate/internal/security/redact"
)

// attemptTimeout bounds a login, with its wait after earlier failures.
// It is shorter than a client's handshake may take.
const attemptTimeout = 25 * time.Second

// These are what clients are told. None of them says whether a user exists.
var (
	ErrNoCredentials = errors.New("This server needs a login: give a user name and a password, or a token")
	ErrWrongPassword = errors.New("The user name or the password is wrong")
	ErrUnchecked     = errors.New("The login cannot be checked now; the server's log says why")
	ErrTooMany       = errors.New("Too many logins have failed from this address; try again later")

	errNoMethod = errors.New("This server does not take that kind of login")
	errBadName  = errors.New("The login has no user name that can be used")
)

// Admit checks credentials that have come over the interface named by via. Its error is for the client.
func (g *Gate) Admit(ctx context.Context, via string, c auth.Credentials) (auth.Identity, error) {
	return g.admit(ctx, via, c, "")
}

// AdmitAndRemember is Admit for HTTP, where credentials come with every call. It checks the same credentials only once
// in a while, and returns a ticket that Recall takes in their place.
func (g *Gate) AdmitAndRemember(ctx context.Context, via string, c auth.Credentials) (auth.Identity, string, error) {
	ticket := g.cache.ticketFor(via, c)
	identity, err := g.admit(ctx, via, c, ticket)
	return identity, ticket, err
}

// Recall returns the identity for a ticket, or false once the login has to be checked again.
func (g *Gate) Recall(ticket string) (auth.Identity, bool) { return g.cache.get(ticket) }

// loginResult is the outcome of one attempt.
type loginResult struct {
	// identity and method are set if the client is let in.
	identity auth.Identity
	method   string
	// err is for the client. reason is for the audit log, and may say more.
	err    error
	reason string
}

// admit runs one attempt. An empty ticket means that the login is not to be remembered.
func (g *Gate) admit(ctx context.Context, via string, c auth.Credentials, ticket string) (auth.Identity, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	var result loginResult
	var remembered bool
	// A remembered login waits its turn too, or its speed would tell a guesser that the guess was right.
	err := g.throttle.run(ctx, c.Address, c.User, func() (failed bool) {
		result.identity, remembered = g.cache.get(ticket)
		if !remembered {
			result = g.check(ctx, c)
		}
		return result.err != nil && !errors.Is(result.err, ErrNoCredentials)
	})
	if err != nil {
		result = loginResult{err: ErrTooMany, reason: "too many failures from this address"}
	}
	if remembered {
		return result.identity, nil
	}
	if result.err == nil && ticket != "" {
		g.cache.put(ticket, result.identity)
	}
	g.report(via, c, result)
	return result.identity, result.err
}

// report writes an attempt to the audit log, and a refusal to the server's log too.
func (g *Gate) report(via string, c auth.Credentials, result loginResult) {
	event := audit.Event{
		Kind:      audit.Login,
		Outcome:   audit.OK,
		User:      result.identity.User,
		Client:    c.Address,
		Interface: via,
		Method:    result.method,
	}
	if result.err != nil {
		event.User = c.User
		event.Reason = result.reason
		event.Outcome = audit.Refused
		if errors.Is(result.err, ErrUnchecked) {
			event.Outcome = audit.Failed
		}
		shortName := fmt.Sprintf("%.64s", redact.Text(c.User))
		g.logger.Info("login refused", "user", shortName, "client", c.Address, "reason", result.reason)
	}
	g.Record(event)
}

// check chooses the methods by what the client has shown, and tries them.
func (g *Gate) check(ctx context.Context, c auth.Credentials) loginResult {
	hasCertificate := c.Certificate != nil
	switch {
	case g.allowCertificates && hasCertificate:
		identity := auth.Identity{User: c.Certificate.Subject.CommonName, Expires: c.Certificate.NotAfter}
		return accept("client_certificate", identity)
	case g.tokens != nil && (c.Token != "" || looksLikeToken(c.Password)):
		return g.tryInOrder(ctx, c, slices.Concat([]method{{"jwt", g.tokens}}, g.customMethods))
	case c.Token != "":
		return g.tryInOrder(ctx, c, g.customMethods)
	case g.allowAnonymous && (c.Password == "" || c.User == "" || c.User == Anonymous):
		return accept(Anonymous, auth.Identity{User: Anonymous})
	case c.Password != "", hasCertificate && len(g.customMethods) > 0:
		return g.tryInOrder(ctx, c, slices.Concat(g.passwordMethods, g.customMethods))
	}
	return loginResult{err: ErrNoCredentials, reason: "no password and no token"}
}

// tryInOrder returns the result of the first method that accepts the credentials, or a refusal with the reasons of all.
func (g *Gate) tryInOrder(ctx context.Context, c auth.Credentials, methods []method) loginResult {
	if len(methods) == 0 {
		return loginResult{err: errNoMethod, reason: "no method takes such credentials"}
	}
	forClient := ErrWrongPassword
	var reasons []string
	for _, m := range methods {
		identity, err := m.Authenticate(ctx, c)
		if err == nil {
			return accept(m.name, identity)
		}
		reason := m.name + ": " + withoutSecrets(err.Error(), c)
		reasons = append(reasons, reason)
		if bad, isBadToken := errors.AsType[badToken](err); isBadToken {
			forClient = bad
		} else if !errors.Is(err, auth.ErrRejected) {
			forClient = ErrUnchecked
			g.logger.Error("a login could not be checked", "error", reason)
		}
	}
	return loginResult{err: forClient, reason: strings.Join(reasons, "; ")}
}

// accept lets in the identity that a method has returned, if its name can be used.
func accept(method string, identity auth.Identity) loginResult {
	if !IsValidUserName(identity.User) {
		return loginResult{err: errBadName, reason: method + ": the name is empty, too long or not printable"}
	}
	return loginResult{identity: identity, method: method}
}

// withoutSecrets masks the password and the token, in case a method's error quotes them.
func withoutSecrets(text string, c auth.Credentials) string {
	var known redact.Known
	known.LearnSettings(map[string]string{"password": c.Password, "token": c.Token})
	return known.Text(text)
}
