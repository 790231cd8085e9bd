package authn

import (
	"net/http"
	"time"
)

// HasIssued reports whether the request has a cookie that this server has signed, however long ago.
// That is no login, but shows that the client is no stranger.
func (c Cookies) HasIssued(r *http.Request) bool { return len(c.validClaims(r, time.Time{})) > 0 }
