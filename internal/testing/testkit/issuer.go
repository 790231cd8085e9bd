package testkit

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// Audience is the audience that an Issuer's tokens name.
const Audience = "tailgate"

// Issuer is an OpenID Connect provider with one key.
type Issuer struct {
	*httptest.Server
	// Fetches counts the requests for its keys.
	Fetches atomic.Int64

	mu  sync.Mutex
	key jose.JSONWebKey
}

// StartIssuer starts an issuer that listens on loopback until the test ends.
func StartIssuer(tb testing.TB) *Issuer {
	tb.Helper()
	i := &Issuer{}
	i.Rotate(tb)
	routes := http.NewServeMux()
	routes.HandleFunc("/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]string{"issuer": i.URL, "jwks_uri": i.URL + "/keys"})
	})
	routes.HandleFunc("/keys", func(w http.ResponseWriter, _ *http.Request) {
		i.Fetches.Add(1)
		_, _ = w.Write(i.Keys())
	})
	i.Server = httptest.NewServer(routes)
	tb.Cleanup(i.Close)
	return i
}

// Keys returns the JWKS document. It also has a key of a kind that nobody knows.
func (i *Issuer) Keys() []byte {
	i.mu.Lock()
	defer i.mu.Unlock()
	document, _ := json.Marshal(map[string]any{"keys": []any{map[string]string{"kty": "future"}, i.key.Public()}})
	return document
}

// Rotate replaces the key with a new one.
func (i *Issuer) Rotate(tb testing.TB) {
	tb.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(tb, err)
	i.mu.Lock()
	defer i.mu.Unlock()
	i.key = jose.JSONWebKey{Key: key, KeyID: rand.Text()}
}

// Token signs a token for a user. It is valid for an hour, unless the changes to its claims say otherwise.
func (i *Issuer) Token(tb testing.TB, user string, changes map[string]any) string {
	tb.Helper()
	claims := map[string]any{"iss": i.URL, "aud": Audience, "sub": user, "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, changes)
	i.mu.Lock()
	defer i.mu.Unlock()
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: i.key}, nil)
	Must(tb, err)
	token, err := jwt.Signed(signer).Claims(claims).Serialize()
	Must(tb, err)
	return token
}
