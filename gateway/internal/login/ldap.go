package login

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/go-ldap/ldap/v3"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/gateway/auth"
)

// ldapDirectory is the login method for an LDAP server. ldap_config.go builds it.
// It makes a connection for each login, since a bind changes who a connection is.
type ldapDirectory struct {
	config.LDAP
	address      string
	bindPassword string
	// tls is nil for a plain connection.
	tls *tls.Config
}

// Authenticate checks a password by binding as the user.
func (d *ldapDirectory) Authenticate(ctx context.Context, c auth.Credentials) (auth.Identity, error) {
	// A bind with an empty password is an anonymous one, and succeeds.
	if c.Password == "" || !IsValidUserName(c.User) {
		return auth.Identity{}, rejection("no name or no password")
	}
	return d.identify(ctx, func(conn *ldap.Conn) (*ldap.Entry, error) {
		if d.UserDN != "" {
			return d.bindThenSearch(conn, c)
		}
		return d.searchThenBind(conn, c)
	})
}

// Lookup returns a user's name and groups without a password.
func (d *ldapDirectory) Lookup(ctx context.Context, user string) (auth.Identity, error) {
	return d.identify(ctx, func(conn *ldap.Conn) (*ldap.Entry, error) { return d.findUser(conn, user) })
}

// findEntry returns a user's entry, and leaves the connection bound so that it may search for groups.
type findEntry func(*ldap.Conn) (*ldap.Entry, error)

// identify connects, and returns the identity for the entry that find returns, all within the timeout.
func (d *ldapDirectory) identify(ctx context.Context, find findEntry) (auth.Identity, error) {
	ctx, cancel := context.WithTimeout(ctx, d.Timeout)
	defer cancel()
	isLDAPS := d.tls != nil && !d.StartTLS
	dial := new(net.Dialer).DialContext
	if isLDAPS {
		dial = (&tls.Dialer{Config: d.tls}).DialContext
	}
	socket, err := dial(ctx, "tcp", d.address)
	if err != nil {
		return auth.Identity{}, err
	}
	// The library's calls take no context, so closing the socket is what ends them.
	stopWatching := context.AfterFunc(ctx, func() { _ = socket.Close() })
	defer stopWatching()
	conn := ldap.NewConn(socket, isLDAPS)
	conn.Start()
	defer func() { _ = conn.Close() }()
	if d.StartTLS {
		if err := conn.StartTLS(d.tls); err != nil {
			return auth.Identity{}, fmt.Errorf("start_tls: %w", err)
		}
	}
	identity, err := d.readIdentity(conn, find)
	if err != nil && ctx.Err() != nil {
		return auth.Identity{}, fmt.Errorf("%s did not answer in time", d.address)
	}
	return identity, err
}

// readIdentity takes the name from the user's entry, not from the client: the directory lets ADA in as ada,
// and the access rules must know her for one person.
func (d *ldapDirectory) readIdentity(conn *ldap.Conn, find findEntry) (auth.Identity, error) {
	entry, err := find(conn)
	if err != nil {
		return auth.Identity{}, err
	}
	names := entry.GetEqualFoldAttributeValues(d.UserAttribute)
	if len(names) == 0 {
		return auth.Identity{}, fmt.Errorf("the user's entry has no %s that can be read; see user_attribute",
			d.UserAttribute)
	}
	user := slices.Min(names)
	if d.GroupBase == "" {
		return auth.Identity{User: user}, nil
	}
	groups, err := d.findGroups(conn, user, entry.DN)
	if err != nil {
		return auth.Identity{}, err
	}
	return auth.Identity{User: user, Groups: groups}, nil
}

// bindThenSearch logs in a user whose DN follows from user_dn.
func (d *ldapDirectory) bindThenSearch(conn *ldap.Conn, c auth.Credentials) (*ldap.Entry, error) {
	if err := bindAsUser(conn, d.dnOf(c.User), c.Password); err != nil {
		return nil, err
	}
	return d.findUser(conn, c.User)
}

// searchThenBind logs in a user whose DN has to be searched for.
func (d *ldapDirectory) searchThenBind(conn *ldap.Conn, c auth.Credentials) (*ldap.Entry, error) {
	entry, err := d.findUser(conn, c.User)
	if err != nil {
		return nil, err
	}
	if err := bindAsUser(conn, entry.DN, c.Password); err != nil {
		return nil, err
	}
	return entry, d.bindToSearch(conn)
}

func (d *ldapDirectory) dnOf(user string) string {
	return strings.ReplaceAll(d.UserDN, userPlaceholder, ldap.EscapeDN(user))
}

func bindAsUser(conn *ldap.Conn, dn, password string) error {
	err := conn.Bind(dn, password)
	refused := ldap.IsErrorAnyOf(err,
		ldap.LDAPResultInvalidCredentials, ldap.LDAPResultInvalidDNSyntax,
		ldap.LDAPResultInappropriateAuthentication, ldap.LDAPResultNoSuchObject)
	if refused {
		return rejection("the bind was refused")
	}
	return prefixed("the user's bind: ", err)
}

// bindToSearch binds as bind_dn, if there is one. Otherwise the connection stays anonymous, or the user's.
func (d *ldapDirectory) bindToSearch(conn *ldap.Conn) error {
	if d.BindDN == "" {
		return nil
	}
	return prefixed("the bind as bind_dn: ", conn.Bind(d.BindDN, d.bindPassword))
}

// findUser returns the one entry that user_filter finds under user_base, or without that at user_dn.
func (d *ldapDirectory) findUser(conn *ldap.Conn, user string) (*ldap.Entry, error) {
	if err := d.bindToSearch(conn); err != nil {
		return nil, err
	}
	request := &ldap.SearchRequest{
		BaseDN:     d.UserBase,
		Scope:      ldap.ScopeWholeSubtree,
		Filter:     fillFilter(d.UserFilter, user, ""),
		SizeLimit:  2,
		Attributes: []string{d.UserAttribute},
	}
	atUserDN := d.UserBase == ""
	if atUserDN {
		request.BaseDN = d.dnOf(user)
		request.Scope = ldap.ScopeBaseObject
	}
	found, err := conn.Search(request)
	const (
		errSeveral = rejection("user_filter finds several entries")
		errNone    = rejection("user_filter finds no entry")
	)
	switch {
	case ldap.IsErrorWithCode(err, ldap.LDAPResultSizeLimitExceeded):
		return nil, errSeveral
	case atUserDN && ldap.IsErrorAnyOf(err, ldap.LDAPResultNoSuchObject, ldap.LDAPResultInvalidDNSyntax):
		return nil, errNone
	case err != nil:
		return nil, fmt.Errorf("the search in user_base: %w", err)
	case len(found.Entries) > 1:
		return nil, errSeveral
	case len(found.Entries) == 0:
		return nil, errNone
	}
	return found.Entries[0], nil
}

func (d *ldapDirectory) findGroups(conn *ldap.Conn, user, dn string) ([]string, error) {
	found, err := conn.Search(&ldap.SearchRequest{
		BaseDN:     d.GroupBase,
		Scope:      ldap.ScopeWholeSubtree,
		Filter:     fillFilter(d.GroupFilter, user, dn),
		Attributes: []string{d.GroupAttribute},
	})
	if err != nil {
		return nil, fmt.Errorf("the search in group_base: %w", err)
	}
	var groups []string
	for _, entry := range found.Entries {
		groups = append(groups, entry.GetEqualFoldAttributeValues(d.GroupAttribute)...)
	}
	return groups, nil
}
