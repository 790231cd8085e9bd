package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/gateway/internal/login"
	"github.com/tailgate-sql/tailgate/internal/security/access"
	"github.com/tailgate-sql/tailgate/internal/settings/hostport"
)

// settings are a configuration, and what it puts between a socket and a session. A reload replaces them whole.
type settings struct {
	config *config.Config
	gate   *login.Gate
	policy *access.Policy
	// tls is nil where it is not configured.
	tls *tls.Config
}

func configureSecurity(options Options, logger *slog.Logger) (*settings, error) {
	c := options.Config
	gate, err := login.New(c.Auth, options.Authenticators, logger)
	problems := []error{err}
	s := &settings{config: c, gate: gate, policy: &access.Policy{
		Config: c.Access, Admins: access.Who{Users: c.Admin.Users, Groups: c.Admin.Groups}, TrustsNames: !gate.IsOn(),
	}}
	if s.tls, err = c.TLS.Load(logger); err != nil {
		problems = append(problems, fmt.Errorf("tls.%w", err))
	}
	for _, port := range [][2]string{{"listen", c.Listen}, {"admin.listen", c.Admin.Listen}} {
		if isExposed(port[1]) && !gate.IsOn() && !c.Auth.Anonymous {
			problems = append(problems, fmt.Errorf("%s: %s is not a loopback address, and no login is checked; "+
				"set auth.password_file, auth.ldap, auth.jwt or auth.client_certificate, or auth.anonymous to true to let anyone in", port[0], port[1]))
		}
	}
	return s, errors.Join(problems...)
}

func (s *Server) gate() *login.Gate { return s.current.Load().gate }

// isExposed leaves a malformed address to the configuration's own check.
func isExposed(address string) bool {
	host, _, err := net.SplitHostPort(address)
	return err == nil && !hostport.IsLoopback(host)
}

func (s *Server) warnOfWeakSecurity(c *config.Config) {
	if s.gate().TakesSecrets() && (s.tls == nil || c.TLS.AllowPlaintext) && (isExposed(c.Listen) || isExposed(c.Admin.Listen)) {
		s.logger.Warn("passwords and tokens may cross the network unencrypted; see the section tls")
	}
	if !s.gate().IsOn() && (c.Access.Rules != nil || len(c.Admin.Users)+len(c.Admin.Groups) > 0) {
		s.logger.Warn("no login is checked, so the access rules and the admins go by the names that clients claim")
	}
}

// lookUp finds the user whom another acts for.
func (s *Server) lookUp(ctx context.Context, user string) (name string, groups []string, _ error) {
	if !login.IsName(user) {
		return "", nil, engine.Errorf(engine.Invalid, "%.300q cannot be a user's name", user)
	}
	identity, err := s.gate().Lookup(ctx, user)
	if err != nil {
		return "", nil, engine.Errorf(engine.Unavailable, "%w", err)
	}
	return identity.User, identity.Groups, nil
}
