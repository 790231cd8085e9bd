package registry

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestSchemeMayBeInCapitals(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `{"id": 7, "schema": "\"long\""}`)
	}))
	defer server.Close()
	address := "HTTP" + strings.TrimPrefix(server.URL, "http")
	schema, err := New(address, "", "", nil).Latest(t.Context(), "t-value")
	testkit.Must(t, err)
	testkit.Equal(t, schema.ID, 7)
}
