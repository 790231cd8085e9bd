package kafkatest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Registry is a fake schema registry. It searches contexts and hides deleted versions as Confluent's does.
type Registry struct {
	URL string

	mu       sync.Mutex
	schemas  []Schema
	requests []string
	override func(http.ResponseWriter, *http.Request) bool
}

// Schema is one version of a subject, whose name may start with a context such as ":.staging:".
type Schema struct {
	Subject    string            `json:"subject,omitempty"`
	Version    int               `json:"version,omitempty"`
	ID         uint32            `json:"id,omitempty"`
	GUID       string            `json:"guid,omitempty"`
	Type       string            `json:"schemaType,omitempty"`
	Text       string            `json:"schema"`
	References []SchemaReference `json:"references,omitempty"`
	Deleted    bool              `json:"-"`
}

// SchemaReference names a version that a Schema needs.
type SchemaReference struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

// StartRegistry serves the schemas until the test ends. The last one of a subject is its latest.
func StartRegistry(tb testing.TB, schemas ...Schema) *Registry {
	r := &Registry{schemas: schemas}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /schemas/ids/{id}", func(w http.ResponseWriter, request *http.Request) {
		found, ok := r.byID(request)
		reply(w, Schema{Type: found.Type, Text: found.Text, References: found.References}, ok)
	})
	routes.HandleFunc("GET /schemas/ids/{id}/versions", func(w http.ResponseWriter, request *http.Request) {
		found, ok := r.byID(request)
		reply(w, []Schema{{Subject: found.Subject, Version: found.Version}}, ok)
	})
	routes.HandleFunc("GET /schemas/guids/{guid}", func(w http.ResponseWriter, request *http.Request) {
		found, ok := r.last(func(s Schema) bool { return s.GUID == request.PathValue("guid") })
		reply(w, Schema{Type: found.Type, Text: found.Text, References: found.References}, ok)
	})
	routes.HandleFunc("GET /subjects/{subject}/versions/{version}", func(w http.ResponseWriter, request *http.Request) {
		version := request.PathValue("version")
		found, ok := r.inSubject(request.PathValue("subject"), func(s Schema) bool {
			isVisible := !s.Deleted || request.FormValue("deleted") == "true"
			return isVisible && (version == "latest" || version == strconv.Itoa(s.Version))
		})
		reply(w, found, ok)
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.requests = append(r.requests, request.URL.RequestURI())
		if r.override == nil || !r.override(w, request) {
			routes.ServeHTTP(w, request)
		}
	}))
	tb.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

// Add registers more schemas.
func (r *Registry) Add(schemas ...Schema) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.schemas = append(r.schemas, schemas...)
}

// Override shows each request to a function first, which reports whether it has answered. nil ends that.
func (r *Registry) Override(answer func(http.ResponseWriter, *http.Request) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.override = answer
}

// Requests returns the path and the query of each request so far.
func (r *Registry) Requests() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

func (r *Registry) byID(request *http.Request) (Schema, bool) {
	hasID := func(s Schema) bool { return strconv.Itoa(int(s.ID)) == request.PathValue("id") }
	context, subject := splitSubject(request.FormValue("subject"))
	if subject != "" {
		if found, ok := r.inSubject(context+subject, hasID); ok || context != "" {
			return found, ok
		}
	}
	return r.last(func(s Schema) bool {
		own, _ := splitSubject(s.Subject)
		return own == context && hasID(s)
	})
}

// inSubject searches a subject, and then those of its name in other contexts.
func (r *Registry) inSubject(subject string, matches func(Schema) bool) (Schema, bool) {
	if found, ok := r.last(func(s Schema) bool { return s.Subject == subject && matches(s) }); ok {
		return found, true
	}
	return r.last(func(s Schema) bool {
		_, name := splitSubject(s.Subject)
		return name == subject && matches(s)
	})
}

func (r *Registry) last(matches func(Schema) bool) (Schema, bool) {
	for _, schema := range slices.Backward(r.schemas) {
		if matches(schema) {
			return schema, true
		}
	}
	return Schema{}, false
}

func splitSubject(qualified string) (context, name string) {
	if !strings.HasPrefix(qualified, ":.") {
		return "", qualified
	}
	end := strings.Index(qualified[1:], ":") + 2
	return qualified[:end], qualified[end:]
}

func reply(w http.ResponseWriter, body any, isFound bool) {
	if !isFound {
		http.Error(w, `{"error_code":40403,"message":"Schema not found"}`, http.StatusNotFound)
		return
	}
	_ = json.NewEncoder(w).Encode(body)
}
