package admin

import (
	"cmp"
	"fmt"
	"net/http"
	"runtime/pprof"
	"strconv"
	"time"

	"github.com/tailgate-sql/tailgate/internal/flow/await"
)

const (
	defaultProfileSeconds = 30
	maxProfileSeconds     = 300
)

// serveProfile gives an admin one of Go's profiles, or the list of their names. It stands in for net/http/pprof,
// whose import alone would put the profiles on an embedder's default mux, for anyone.
func (s *Server) serveProfile(w http.ResponseWriter, r *http.Request) {
	call, err := s.newCall(r)
	if err != nil {
		refuseLogin(w, r, err)
		return
	}
	name := r.PathValue("name")
	if err := call.requireAdmin("pprof " + name); err != nil {
		writeProblem(w, http.StatusForbidden, err.Error())
		return
	}
	profile := pprof.Lookup(name)
	switch {
	case name == "":
		_, _ = fmt.Fprintln(w, "profile?seconds=30")
		for _, each := range pprof.Profiles() {
			_, _ = fmt.Fprintln(w, each.Name())
		}
	case name == "profile":
		profileCPU(w, r)
	case profile == nil:
		writeProblem(w, http.StatusNotFound, "There is no such profile")
	default:
		debug, _ := strconv.Atoi(r.FormValue("debug"))
		_ = profile.WriteTo(w, debug) // It fails only if the client has gone.
	}
}

func profileCPU(w http.ResponseWriter, r *http.Request) {
	seconds, err := strconv.Atoi(cmp.Or(r.FormValue("seconds"), strconv.Itoa(defaultProfileSeconds)))
	if err != nil || seconds < 1 || seconds > maxProfileSeconds {
		writeProblem(w, http.StatusBadRequest, fmt.Sprint("seconds must be from 1 to ", maxProfileSeconds))
		return
	}
	// The profile may take longer than the server gives a request.
	length := time.Duration(seconds) * time.Second
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Now().Add(length + transferTimeout))
	_ = control.SetReadDeadline(time.Time{})
	if err := pprof.StartCPUProfile(w); err != nil {
		writeProblem(w, http.StatusConflict, err.Error())
		return
	}
	defer pprof.StopCPUProfile()
	_ = await.Sleep(r.Context(), length) // It ends early if the client has gone.
}
