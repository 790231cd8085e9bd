// Package login checks credentials, by the same methods for every interface.
package login

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/gateway/auth"
	"github.com/tailgate-sql/tailgate/internal/security/audit"
	"github.com/tailgate-sql/tailgate/internal/security/redact"
)

// Anonymous is the user who has not said who they are.
const Anonymous = "anonymous"

const (
	// attemptTimeout covers the wait after earlier failures too. It is shorter than a client's handshake may take.
	attemptTimeout = 25 * time.Second
	maxNameBytes   = 256
)

// What clients are told. None of it says whether a user exists.
var (
	ErrNoCredentials = errors.New("This server needs a login: give a user name and a password, or a token")
	ErrWrongPassword = errors.New("The user name or the password is wrong")
	ErrUnchecked     = errors.New("The login cannot be checked now; the server's log says why")
	ErrTooMany       = errors.New("Too many logins have failed from this address; try again later")
)

type method struct {
	name string
	auth.Authenticator
}

// Gate is all the configured methods.
type Gate struct {
	// Record is told of each check, with the outcome failed for one that could not be made. It may be set before the first login.
	Record func(audit.Event)

	anonymous, certificates bool
	tokens                  *tokens
	// passwords are not shown a token, and custom is shown everything.
	passwords, custom []method
	throttle          *throttle
	memory            *memory
	logger            *slog.Logger
}

// New reads the files that c names, and calls no server.
func New(c config.Auth, custom []auth.Authenticator, logger *slog.Logger) (*Gate, error) {
	g := &Gate{Record: func(audit.Event) {}, anonymous: c.Anonymous, certificates: c.ClientCertificate, throttle: newThrottle(), memory: newMemory(c.Remember), logger: logger}
	var problems []error
	if c.PasswordFile != "" {
		file, err := newPasswordFile(c.PasswordFile, logger)
		g.passwords, problems = append(g.passwords, method{"password_file", file}), append(problems, prefixed("auth.password_file: ", err))
	}
	if c.LDAP != (config.LDAP{}) {
		directory, err := newDirectory(c.LDAP)
		g.passwords, problems = append(g.passwords, method{"ldap", directory}), append(problems, prefixed("auth.ldap.", err))
	}
	if c.JWT != (config.JWT{}) {
		var err error
		g.tokens, err = newTokens(c.JWT, logger)
		problems = append(problems, prefixed("auth.jwt.", err))
	}
	for _, authenticator := range custom {
		g.custom = append(g.custom, method{"custom", authenticator})
	}
	return g, errors.Join(problems...)
}

// Succeed takes the place of another gate. The failures still count, and remembered logins are checked again.
func (g *Gate) Succeed(old *Gate) { g.Record, g.throttle = old.Record, old.throttle }

func prefixed(prefix string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s%w", prefix, err)
}

// IsOn is false where there is no method, and names are taken on trust. Admit is then not to be called.
func (g *Gate) IsOn() bool { return g.certificates || g.TakesSecrets() }

// TakesSecrets reports whether clients send passwords or tokens.
func (g *Gate) TakesSecrets() bool { return g.tokens != nil || len(g.passwords)+len(g.custom) > 0 }

// Admit checks credentials that have come over the named interface. Its error is for the client.
func (g *Gate) Admit(ctx context.Context, via string, c auth.Credentials) (auth.Identity, error) {
	return g.admit(ctx, via, c, "")
}

// AdmitAndRemember is for HTTP, where credentials come with every call. Recall takes the ticket in their place.
func (g *Gate) AdmitAndRemember(ctx context.Context, via string, c auth.Credentials) (_ auth.Identity, ticket string, _ error) {
	ticket = g.memory.ticketFor(via, c)
	identity, err := g.admit(ctx, via, c, ticket)
	return identity, ticket, err
}

// Recall fails once the login has to be checked again.
func (g *Gate) Recall(ticket string) (auth.Identity, bool) { return g.memory.recall(ticket) }

// verdict is the outcome of a check. why is for the audit log, and may say more than err.
type verdict struct {
	identity   auth.Identity
	method     string
	err        error
	why        string
	remembered bool
}

func (g *Gate) admit(ctx context.Context, via string, c auth.Credentials, ticket string) (auth.Identity, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	var v verdict
	// What is remembered waits its turn too, or a right guess would be told by its speed.
	err := g.throttle.run(ctx, c.Address, c.User, func() (failed bool) {
		if v.identity, v.remembered = g.memory.recall(ticket); !v.remembered {
			v = g.check(ctx, c)
		}
		return v.err != nil && !errors.Is(v.err, ErrNoCredentials)
	})
	if err != nil {
		v.err, v.why = ErrTooMany, "too many failures from this address"
	} else if v.remembered {
		return v.identity, nil
	}
	event := audit.Event{Kind: audit.Login, Outcome: audit.OK, User: v.identity.User, Client: c.Address, Interface: via, Method: v.method}
	if v.err != nil {
		event.Outcome, event.User, event.Reason = audit.Refused, c.User, v.why
		g.logger.Info("login refused", "user", fmt.Sprintf("%.64s", redact.Text(c.User)), "client", c.Address, "reason", v.why)
	} else if ticket != "" {
		g.memory.keep(ticket, v.identity)
	}
	if errors.Is(v.err, ErrUnchecked) {
		event.Outcome = audit.Failed
	}
	g.Record(event)
	return v.identity, v.err
}

func (g *Gate) check(ctx context.Context, c auth.Credentials) verdict {
	methods := slices.Concat(g.passwords, g.custom)
	switch {
	case g.certificates && c.Certificate != nil:
		return accept("client_certificate", auth.Identity{User: c.Certificate.Subject.CommonName, Expires: c.Certificate.NotAfter})
	case g.tokens != nil && (c.Token != "" || looksLikeToken(c.Password)):
		methods = append([]method{{"jwt", g.tokens}}, g.custom...)
	case c.Token != "":
		methods = g.custom
	case g.anonymous && (c.Password == "" || c.User == "" || c.User == Anonymous):
		return accept(Anonymous, auth.Identity{User: Anonymous})
	case c.Password == "" && (len(g.custom) == 0 || c.Certificate == nil):
		return verdict{err: ErrNoCredentials, why: "no password and no token"}
	}
	refusal := verdict{err: ErrWrongPassword}
	var reasons []string
	for _, m := range methods {
		identity, err := m.Authenticate(ctx, c)
		if err == nil {
			return accept(m.name, identity)
		}
		reasons = append(reasons, m.name+": "+withoutSecrets(err.Error(), c))
		if bad, isToken := errors.AsType[badToken](err); isToken {
			refusal.err = bad
		} else if !errors.Is(err, auth.ErrRejected) {
			refusal.err = ErrUnchecked
			g.logger.Error("a login could not be checked", "error", reasons[len(reasons)-1])
		}
	}
	if refusal.why = strings.Join(reasons, "; "); reasons == nil {
		refusal.err, refusal.why = errors.New("This server does not take that kind of login"), "no method takes such credentials"
	}
	return refusal
}

func withoutSecrets(text string, c auth.Credentials) string {
	var known redact.Known
	known.LearnSettings(map[string]string{"password": c.Password, "token": c.Token})
	return known.Text(text)
}

func accept(method string, identity auth.Identity) verdict {
	if !IsName(identity.User) {
		return verdict{err: errors.New("The login has no user name that can be used"), why: method + ": the name is empty, too long or not printable"}
	}
	return verdict{identity: identity, method: method}
}

// IsName reports whether a user may be called so.
func IsName(user string) bool {
	return user != "" && len(user) <= maxNameBytes && utf8.ValidString(user) && !strings.ContainsFunc(user, unicode.IsControl)
}

// Lookup finds a user who does not log in. One that no directory knows has no groups.
func (g *Gate) Lookup(ctx context.Context, user string) (auth.Identity, error) {
	for _, m := range slices.Concat(g.passwords, g.custom) {
		if directory, can := m.Authenticator.(auth.Directory); can {
			if identity, err := directory.Lookup(ctx, user); err == nil && IsName(identity.User) {
				return identity, nil
			} else if err != nil && !errors.Is(err, auth.ErrRejected) {
				g.logger.Error("a user could not be looked up", "method", m.name, "error", err)
				return auth.Identity{}, errors.New("The user's groups cannot be looked up now; the server's log says why")
			}
		}
	}
	return auth.Identity{User: user}, nil
}

// rejection is auth.ErrRejected with a reason.
type rejection string

func (r rejection) Error() string { return string(r) }
func (rejection) Unwrap() error   { return auth.ErrRejected }
