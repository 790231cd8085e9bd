package login

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/tailgate-sql/tailgate/gateway/auth"
)

const maxCachedLogins = 10_000

// loginCache remembers successful logins for a while, to spare HTTP clients a hash or a call to a directory for each
// page of rows. It holds no credentials, only tickets, which are keyed hashes of them.
type loginCache struct {
	hashKey  []byte
	lifetime time.Duration

	mu sync.Mutex
	// logins is keyed by ticket.
	logins map[string]cachedLogin
	// ticketsBySocket has the ticket of the last login from each host and port.
	ticketsBySocket map[string]string
}

type cachedLogin struct {
	// The Expires of identity is when the entry ends.
	identity auth.Identity
	// isRevoked is nil if only another check could tell.
	isRevoked func() bool
}

func newLoginCache(lifetime time.Duration) *loginCache {
	return &loginCache{
		hashKey:         []byte(rand.Text()),
		lifetime:        lifetime,
		logins:          map[string]cachedLogin{},
		ticketsBySocket: map[string]string{},
	}
}

// ticketFor returns the same ticket for the same credentials, from the same address, over the same interface.
func (l *loginCache) ticketFor(via string, c auth.Credentials) string {
	mac := hmac.New(sha256.New, l.hashKey)
	_, _ = fmt.Fprintf(mac, "%q", []string{via, originOf(c.Address), c.User, c.Password, c.Token})
	if c.Certificate != nil {
		mac.Write(c.Certificate.Raw)
	}
	return string(mac.Sum(nil))
}

// get returns the identity of a login that has neither ended nor been revoked.
func (l *loginCache) get(ticket string) (auth.Identity, bool) {
	l.mu.Lock()
	login := l.logins[ticket]
	l.mu.Unlock()
	hasEnded := !time.Now().Before(login.identity.Expires)
	if hasEnded || login.isRevoked != nil && login.isRevoked() {
		return auth.Identity{}, false
	}
	return login.identity, true
}

// put remembers a login for the cache's lifetime, or until its credentials expire if that is sooner.
func (l *loginCache) put(ticket string, identity auth.Identity, isRevoked func() bool) {
	now := time.Now()
	latest := now.Add(l.lifetime)
	if identity.Expires.IsZero() || identity.Expires.After(latest) {
		identity.Expires = latest
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.logins) >= maxCachedLogins {
		// Free a quarter of the room. Whoever is forgotten early only logs in again.
		maps.DeleteFunc(l.logins, func(_ string, old cachedLogin) bool {
			return old.identity.Expires.Before(now) || len(l.logins) > maxCachedLogins/4*3
		})
	}
	l.logins[ticket] = cachedLogin{identity: identity, isRevoked: isRevoked}
}

// noteSocket remembers that the socket at a client's address has logged in with the ticket's credentials.
func (l *loginCache) noteSocket(address, ticket string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.ticketsBySocket) >= maxCachedLogins {
		clear(l.ticketsBySocket) // Whoever is forgotten only takes a turn again.
	}
	l.ticketsBySocket[address] = ticket
}

// isSocketsOwn reports whether the socket has logged in with the ticket's credentials. Other credentials make it forget
// the socket, so that a guesser who shares one through a proxy, or takes over its port, learns of one guess at most.
func (l *loginCache) isSocketsOwn(address, ticket string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ticketsBySocket[address] == ticket {
		return true
	}
	delete(l.ticketsBySocket, address)
	return false
}
