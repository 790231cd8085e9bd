package gateway_test

import (
	"encoding/hex"
	"net/http"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

func TestASessionOfTheAPIWorksOverThriftWithTheFirstVersion(t *testing.T) {
	s := startServer(t)
	var opened struct{ Handle string }
	testkit.Equal(t, s.api("", "POST /sql/open", "{}", &opened), http.StatusOK)
	raw, err := hex.DecodeString(opened.Handle)
	testkit.Must(t, err)

	c := s.dial(thrift.Endpoint{})
	c.session = &tcli.TSessionHandle{SessionId: &tcli.THandleIdentifier{GUID: raw[:16], Secret: raw[16:]}}
	page, err := c.fetch(c.execute("rows:2", false))
	c.succeeded(page, err)
	testkit.Equal(t, len(page.Results.Rows), 2)
}
