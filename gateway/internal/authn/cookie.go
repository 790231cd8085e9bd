package authn

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"net/http"
	"time"
)

const (
	// cookieName is the one that JDBC drivers look for.
	cookieName     = "hive.server2.auth"
	cookieLifetime = 24 * time.Hour
	expirySize     = 8
)

// Cookies signs and verifies login cookies. A cookie is a signature, an expiry time and a claim of who its holder is.
// The key lasts as long as the process, as the sessions do.
type Cookies struct{ key []byte }

// NewCookies returns a signer with a random key.
func NewCookies() Cookies { return Cookies{key: []byte(rand.Text())} }

// validClaims returns the claims of the request's cookies that this server has signed and that have not expired.
func (c Cookies) validClaims(r *http.Request, now time.Time) (claims []string) {
	for _, cookie := range r.CookiesNamed(cookieName) {
		if claim, valid := c.verify(cookie.Value, now); valid {
			claims = append(claims, claim)
		}
	}
	return claims
}

func (c Cookies) set(w http.ResponseWriter, claim string, now time.Time, encrypted bool) {
	http.SetCookie(w, &http.Cookie{
		Name:     cookieName,
		Value:    c.sign(claim, now.Add(cookieLifetime)),
		Path:     "/",
		MaxAge:   int(cookieLifetime.Seconds()),
		HttpOnly: true,
		Secure:   encrypted,
	})
}

func (c Cookies) sign(claim string, expiry time.Time) string {
	payload := binary.BigEndian.AppendUint64(nil, uint64(expiry.Unix()))
	payload = append(payload, claim...)
	return base64.RawURLEncoding.EncodeToString(append(c.signature(payload), payload...))
}

func (c Cookies) verify(value string, now time.Time) (claim string, valid bool) {
	raw, err := base64.RawURLEncoding.DecodeString(value)
	if err != nil || len(raw) < sha256.Size+expirySize {
		return "", false
	}
	signature, payload := raw[:sha256.Size], raw[sha256.Size:]
	expiry := int64(binary.BigEndian.Uint64(payload))
	if !hmac.Equal(signature, c.signature(payload)) || now.Unix() >= expiry {
		return "", false
	}
	return string(payload[expirySize:]), true
}

func (c Cookies) signature(payload []byte) []byte {
	mac := hmac.New(sha256.New, c.key)
	mac.Write(payload)
	return mac.Sum(nil)
}
