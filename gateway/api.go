package gateway

import (
	"cmp"
	_ "embed" // For the description.
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/gateway/auth"
	"github.com/tailgate-sql/tailgate/gateway/internal/login"
	"github.com/tailgate-sql/tailgate/internal/admin/adminapi"
	"github.com/tailgate-sql/tailgate/internal/security/access"
	"github.com/tailgate-sql/tailgate/internal/security/audit"
	"github.com/tailgate-sql/tailgate/internal/wire"
	"github.com/tailgate-sql/tailgate/session"
)

//go:embed openapi.yaml
var openAPI []byte

// apiRoutes are under adminapi.Prefix. A handler that returns no document answers 204.
var apiRoutes = map[string]func(*apiCall) (any, error){
	"GET /me":                       (*apiCall).me,
	"GET /overview":                 (*apiCall).overview,
	"GET /sessions":                 (*apiCall).listSessions,
	"DELETE /sessions/{id}":         (*apiCall).closeSession,
	"GET /operations":               (*apiCall).listOperations,
	"GET /operations/{id}":          (*apiCall).showOperation,
	"POST /operations/{id}/cancel":  (*apiCall).cancelOperation,
	"DELETE /operations/{id}":       (*apiCall).closeOperation,
	"GET /engines":                  (*apiCall).listEngines,
	"POST /engines/{name}/backends": (*apiCall).setBackendMode,
	"POST /sql/open":                (*apiCall).openSession,
	"POST /sql/ping":                (*apiCall).pingSession,
	"POST /sql/execute":             (*apiCall).execute,
	"POST /sql/catalog":             (*apiCall).browse,
	"POST /sql/fetch":               (*apiCall).fetch,
}

// apiCall is one request of somebody who has logged in.
type apiCall struct {
	*http.Request
	server   *Server
	identity auth.Identity
	user     access.User
	viewer   session.Viewer
	client   *session.Client
	// paged is the operation whose rows are in the answer.
	paged *session.Operation
}

func (s *Server) routeAPI(routes *http.ServeMux) {
	for pattern, handle := range apiRoutes {
		routes.HandleFunc(strings.Replace(pattern, " ", " "+adminapi.Prefix, 1), func(w http.ResponseWriter, r *http.Request) {
			if call, admitted := s.admitCall(w, r); admitted {
				call.answer(w, handle)
			}
		})
	}
	routes.HandleFunc("GET "+adminapi.Prefix+"/openapi.yaml", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/yaml")
		_, _ = w.Write(openAPI)
	})
}

func (s *Server) admitCall(w http.ResponseWriter, r *http.Request) (*apiCall, bool) {
	identity, admitted := s.identify(w, r, peerOf(r.RemoteAddr, r.TLS), viaAdmin)
	if !admitted {
		return nil, false
	}
	current := s.current.Load()
	admin := current.config.Admin
	// On somebody's own machine, with no login and no admins, there is nobody else to be.
	isOwner := identity.User == "" && !isExposed(admin.Listen) && len(admin.Users)+len(admin.Groups) == 0
	identity.User = cmp.Or(identity.User, login.Anonymous)
	user := current.policy.User(identity.User, identity.Groups)
	return &apiCall{
		Request: r, server: s, identity: identity, user: user,
		viewer: session.Viewer{User: user.Name, Address: r.RemoteAddr, Admin: user.Admin || isOwner},
	}, true
}

var httpStatuses = map[engine.Class]int{
	engine.Invalid: http.StatusBadRequest, engine.Unsupported: http.StatusBadRequest, engine.Data: http.StatusBadRequest,
	engine.NotFound: http.StatusNotFound, engine.Denied: http.StatusForbidden, engine.Cancelled: http.StatusConflict,
	engine.Exhausted: http.StatusTooManyRequests, engine.Unavailable: http.StatusServiceUnavailable, engine.Timeout: http.StatusGatewayTimeout,
}

func (c *apiCall) answer(w http.ResponseWriter, handle func(*apiCall) (any, error)) {
	c.server.answering.Add(1)
	defer c.server.answering.Add(-1)
	c.client = c.server.sessions.Visit(c.RemoteAddr)
	c.client.User = c.identity.User
	document, err := handle(c)
	status := http.StatusOK
	switch failure, known := errors.AsType[*engine.Error](err); {
	case errors.Is(err, session.ErrInvalidHandle):
		status, document = http.StatusGone, problemOf(err)
	case known:
		status, document = cmp.Or(httpStatuses[failure.Class], http.StatusInternalServerError), problemOf(err)
	case err != nil:
		status, document = http.StatusInternalServerError, problemOf(err)
	case document == nil:
		status = http.StatusNoContent
	}
	hungUp := cmp.Or(c.Context().Err(), writeJSON(w, status, document)) != nil
	if hungUp && c.paged != nil {
		c.paged.LosePage()
	}
	c.client.Leave(hungUp)
}

func problemOf(err error) adminapi.Problem {
	status := statusOf(err)
	return adminapi.Problem{Error: status.GetErrorMessage(), SQLState: status.GetSqlState()}
}

func writeProblem(w http.ResponseWriter, status int, text string) {
	_ = writeJSON(w, status, adminapi.Problem{Error: text})
}

func writeJSON(w http.ResponseWriter, status int, document any) error {
	if document == nil {
		w.WriteHeader(status)
		return nil
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	return cmp.Or(json.NewEncoder(w).Encode(document), http.NewResponseController(w).Flush())
}

// maxDocumentBytes is as long as a statement may be over Thrift.
const maxDocumentBytes = wire.MaxStringBytes

// read takes only JSON's own media type, which no form of another site can send.
func (c *apiCall) read(into any) error {
	if kind, _, _ := mime.ParseMediaType(c.Header.Get("Content-Type")); kind != "application/json" {
		return engine.Errorf(engine.Invalid, "The body needs the Content-Type application/json")
	}
	decoder := json.NewDecoder(http.MaxBytesReader(nil, c.Body, maxDocumentBytes))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return engine.Errorf(engine.Invalid, "The body cannot be read: %w", err)
	}
	// The server watches for a hang-up only once the body has been read to its end.
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return engine.Errorf(engine.Invalid, "The body goes on after its document")
	}
	return nil
}

// needAdmin records the attempt at what either way.
func (c *apiCall) needAdmin(what string) error {
	event := audit.Event{Kind: audit.Control, Outcome: audit.OK, User: c.viewer.User, Client: c.RemoteAddr, Call: fmt.Sprintf("%.500s", what)}
	defer func() { c.server.audit.Record(event) }()
	if !c.viewer.Admin {
		event.Outcome = audit.Refused
		return engine.Errorf(engine.Denied, "That is only for admins; see admin.users")
	}
	return nil
}
