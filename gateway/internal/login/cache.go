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
	// identities is keyed by ticket. Each one's Expires is when its entry ends.
	identities map[string]auth.Identity
}

func newLoginCache(lifetime time.Duration) *loginCache {
	return &loginCache{hashKey: []byte(rand.Text()), lifetime: lifetime, identities: map[string]auth.Identity{}}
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

func (l *loginCache) get(ticket string) (auth.Identity, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if identity := l.identities[ticket]; time.Now().Before(identity.Expires) {
		return identity, true
	}
	return auth.Identity{}, false
}

// put remembers a login for the cache's lifetime, or until its credentials expire if that is sooner.
func (l *loginCache) put(ticket string, identity auth.Identity) {
	now := time.Now()
	latest := now.Add(l.lifetime)
	if identity.Expires.IsZero() || identity.Expires.After(latest) {
		identity.Expires = latest
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.identities) >= maxCachedLogins {
		// Free a quarter of the room. Whoever is forgotten early only logs in again.
		maps.DeleteFunc(l.identities, func(_ string, old auth.Identity) bool {
			return old.Expires.Before(now) || len(l.identities) > maxCachedLogins/4*3
		})
	}
	l.identities[ticket] = identity
}
