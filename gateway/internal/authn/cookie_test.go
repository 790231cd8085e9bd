package authn

import (
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestACookieHoldsOnlyUnchangedInTimeAndOnItsOwnServer(t *testing.T) {
	signer, now := NewCookies(), time.Unix(1_800_000_000, 0)
	cookie := signer.sign("zoë; a=b", now.Add(time.Hour))
	valid := func(s Cookies, cookie string, at time.Time) bool {
		user, valid := s.verify(cookie, at)
		return valid && user == "zoë; a=b"
	}
	testkit.Equal(t, valid(signer, cookie, now), true)
	testkit.Equal(t, valid(signer, cookie, now.Add(time.Hour)), false)
	testkit.Equal(t, valid(NewCookies(), cookie, now), false)
	for i := range len(cookie) - 1 {
		other := map[bool]string{true: "B", false: "A"}[cookie[i] == 'A']
		_, changed := signer.verify(cookie[:i]+other+cookie[i+1:], now)
		_, cut := signer.verify(cookie[:i], now)
		testkit.Equal(t, changed || cut, false)
	}
}
