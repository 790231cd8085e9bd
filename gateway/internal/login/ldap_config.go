package login

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/go-ldap/ldap/v3"

	"github.com/tailgate-sql/tailgate/config"
)

const (
	// The placeholders in filters and in user_dn stand for the user's name and for the DN of the user's entry.
	userPlaceholder = "{user}"
	dnPlaceholder   = "{dn}"

	defaultGroupFilter = "(|(member={dn})(uniqueMember={dn})(memberUid={user}))"
	defaultLDAPTimeout = 10 * time.Second
)

// ldapPorts has the default port for each scheme that the URL may have.
var ldapPorts = map[string]string{"ldap": "389", "ldaps": "636"}

// newLDAPDirectory checks the settings, and reads the secrets and certificates that they name.
// An error starts with the key that it is about.
func newLDAPDirectory(c config.LDAP) (*ldapDirectory, error) {
	c = withLDAPDefaults(c)
	server, err := url.Parse(c.URL)
	if err != nil || !isLDAPServer(server) {
		return nil, errors.New("url: want ldaps://HOST or ldap://HOST, with an optional port")
	}
	isLDAPS := server.Scheme == "ldaps"
	if err := checkLDAPSettings(c, isLDAPS); err != nil {
		return nil, err
	}
	port := cmp.Or(server.Port(), ldapPorts[server.Scheme])
	d := &ldapDirectory{LDAP: c, address: net.JoinHostPort(server.Hostname(), port)}
	if c.BindDN != "" {
		d.bindPassword, err = c.BindPassword.Reveal()
		if err != nil {
			return nil, fmt.Errorf("bind_password: %w", err)
		}
	}
	if isLDAPS || c.StartTLS {
		d.tls, err = cmp.Or(c.TLS, &config.ClientTLS{}).Load()
		if err != nil {
			return nil, fmt.Errorf("tls.%w", err)
		}
		d.tls.ServerName = cmp.Or(d.tls.ServerName, server.Hostname())
	}
	return d, nil
}

func withLDAPDefaults(c config.LDAP) config.LDAP {
	c.UserAttribute = cmp.Or(c.UserAttribute, "uid")
	c.UserFilter = cmp.Or(c.UserFilter, "("+c.UserAttribute+"="+userPlaceholder+")")
	c.GroupAttribute = cmp.Or(c.GroupAttribute, "cn")
	c.GroupFilter = cmp.Or(c.GroupFilter, defaultGroupFilter)
	c.Timeout = cmp.Or(c.Timeout, defaultLDAPTimeout)
	return c
}

// isLDAPServer reports whether a URL names an LDAP server, and neither a user nor a DN.
func isLDAPServer(server *url.URL) bool {
	return ldapPorts[server.Scheme] != "" && server.Hostname() != "" && server.User == nil && len(server.Path) <= 1
}

func checkLDAPSettings(c config.LDAP, isLDAPS bool) error {
	groupFilterNamesUser := strings.Contains(c.GroupFilter, userPlaceholder) ||
		strings.Contains(c.GroupFilter, dnPlaceholder)
	switch {
	case isLDAPS && c.StartTLS:
		return errors.New("start_tls: is for a url that starts with ldap://")
	case c.TLS != nil && !isLDAPS && !c.StartTLS:
		return errors.New("tls: needs a url that starts with ldaps://, or start_tls")
	case c.UserDN == "" && c.UserBase == "":
		return errors.New("user_base: it or user_dn is needed")
	case c.UserDN != "" && !strings.Contains(c.UserDN, userPlaceholder):
		return errors.New("user_dn: must have {user} in it")
	case !strings.Contains(c.UserFilter, userPlaceholder) || !isFilter(c.UserFilter):
		return errors.New("user_filter: want a filter in parentheses with {user} in it")
	case !groupFilterNamesUser || !isFilter(c.GroupFilter):
		return errors.New("group_filter: want a filter in parentheses with {dn} or {user} in it")
	case c.BindDN == "" && c.BindPassword.IsSet():
		return errors.New("bind_dn: is missing")
	case c.Timeout < 0:
		return errors.New("timeout: must be positive")
	}
	return nil
}

func isFilter(template string) bool {
	_, err := ldap.CompileFilter(fillFilter(template, "user", "dn"))
	return err == nil
}

// fillFilter puts a user's name and DN, escaped, in the place of a filter's placeholders.
// It replaces in one pass, so that a name which holds a placeholder stays as it is.
func fillFilter(template, user, dn string) string {
	replacer := strings.NewReplacer(userPlaceholder, ldap.EscapeFilter(user), dnPlaceholder, ldap.EscapeFilter(dn))
	return replacer.Replace(template)
}
