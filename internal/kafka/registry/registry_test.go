package registry

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func serve(t *testing.T, handler http.HandlerFunc) *Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return New(server.URL+"/base", "", "", nil)
}

func TestOnlyTheRegistrysOwnWordMakesASchemaMissing(t *testing.T) {
	oversized := `{"schema":"` + strings.Repeat(" ", maxReplyBytes) + `\"int\""}`
	for name, c := range map[string]struct {
		status     int
		body, want string
		isMissing  bool
	}{
		"missing":            {404, `{"error_code":40403}`, "no usable Avro schema at /schemas/ids/7", true},
		"missing, code zero": {404, `{"error_code":0}`, "no usable Avro schema at /schemas/ids/7", true},
		"unknown type":       {200, `{"schemaType":"XML","schema":"<a/>"}`, "it is XML", true},
		"lost by a proxy":    {404, "no backend", "/schemas/ids/7 answers 404 Not Found", false},
		"redirected":         {302, "", "answers 302 Found", false},
		"forbidden":          {403, "", "refuses the server's credentials: 403 Forbidden", false},
		"reply over the cap": {200, oversized, "unexpected end", false},
	} {
		t.Run(name, func(t *testing.T) {
			client := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(c.status)
				_, _ = io.WriteString(w, c.body)
			})
			_, err := client.ByID(t.Context(), 7)
			testkit.Fails(t, err, c.want)
			testkit.Equal(t, errors.Is(err, ErrNotFound), c.isMissing)
		})
	}
}

func TestReferencesAreFetchedUnderTheirEscapedSubjects(t *testing.T) {
	replies := map[string]string{
		"/base/subjects/t-value/versions/latest": `{"id":3,"schema":"[\"null\",\"E\"]",` +
			`"references":[{"name":"E","subject":"a/b c","version":2}]}`,
		"/base/subjects/a%2Fb%20c/versions/2": `{"schema":"{\"type\":\"enum\",\"name\":\"E\",\"symbols\":[\"A\"]}"}`,
	}
	client := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, replies[r.URL.EscapedPath()])
	})
	schema, err := client.Latest(t.Context(), "t-value")
	testkit.Must(t, err)
	testkit.Equal(t, schema.ID, 3)
}
