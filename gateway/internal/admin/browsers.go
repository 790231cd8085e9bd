package admin

import (
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// securityHeaders are on every answer but those of the health checks.
var securityHeaders = map[string]string{
	// A page may load only this server's files, run no inline script, and stand in no frame.
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
		"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
	"X-Content-Type-Options":       "nosniff",
	"Referrer-Policy":              "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cache-Control":                "no-store",
}

// refuseOtherSites keeps another site's page from using a browser to reach the admin port.
func (s *Server) refuseOtherSites(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range securityHeaders {
			w.Header().Set(name, value)
		}
		switch {
		case !s.isAllowedHost(r):
			writeProblem(w, http.StatusForbidden, "The server does not answer to this host name; add it to admin.hosts")
		case !s.isAllowedOrigin(r):
			writeProblem(w, http.StatusForbidden, "Calls from other sites' pages are not allowed")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isAllowedHost reports whether the server answers to the request's host name.
// This stops DNS rebinding, by which a site points its own name at this server and so passes for the same origin.
func (s *Server) isAllowedHost(r *http.Request) bool {
	c := s.Config()
	if len(c.Admin.Hosts) == 0 {
		// Rebinding gains nothing against TLS or a login.
		needsLogin := s.Logins.ChecksLogins() && !c.Auth.Anonymous
		// Scrapers come by names that nobody has written down.
		isRemoteScrape := r.URL.Path == "/metrics" && s.Exposed
		if r.TLS != nil || needsLogin || isRemoteScrape {
			return true
		}
	}
	host := hostName(r.Host)
	isListenHost := host != "" && host == hostName(c.Admin.Listen)
	isListed := slices.ContainsFunc(c.Admin.Hosts, func(listed string) bool { return hostName(listed) == host })
	return host == "localhost" || net.ParseIP(host) != nil || isListenHost || isListed
}

// hostName returns the host of an address in lower case, without a port.
func hostName(address string) string {
	return strings.ToLower((&url.URL{Host: address}).Hostname())
}

var crossOrigin http.CrossOriginProtection

// isAllowedOrigin reports whether a request comes from one of this server's own pages, or from no page at all.
func (s *Server) isAllowedOrigin(r *http.Request) bool {
	// net/http lets every GET through. Here a GET can start a profile or probe the backends, so it is checked too.
	asPost := *r
	asPost.Method = http.MethodPost
	if crossOrigin.Check(&asPost) == nil {
		return true
	}
	if r.Header.Get("Sec-Fetch-Site") != "" {
		// A link to the console may be followed from anywhere. It only shows a page.
		return r.Method == http.MethodGet && r.URL.Path == "/" && r.Header.Get("Sec-Fetch-Dest") == "document"
	}
	// The browser has sent only Origin. Behind a proxy that is not the request's host, but one of admin.hosts.
	origin, err := url.Parse(r.Header.Get("Origin"))
	if err != nil {
		return false
	}
	isOrigin := func(listed string) bool { return strings.EqualFold(listed, origin.Host) }
	return slices.ContainsFunc(s.Config().Admin.Hosts, isOrigin)
}
