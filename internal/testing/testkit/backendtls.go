package testkit

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"testing"
)

// BackendTLS returns the settings of a server on loopback that takes only clients with a certificate of this authority.
func (authority *Identity) BackendTLS(tb testing.TB) *tls.Config {
	tb.Helper()
	own := authority.Issue(tb, "backend")
	clients := x509.NewCertPool()
	clients.AddCert(authority.certificate)
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{own.certificate.Raw}, PrivateKey: own.key}},
		ClientAuth:   tls.RequireAndVerifyClientCert,
		ClientCAs:    clients,
	}
}

// ServeBackend serves handler under BackendTLS until the test ends, and returns its URL.
func (authority *Identity) ServeBackend(tb testing.TB, handler http.Handler) string {
	tb.Helper()
	server := httptest.NewUnstartedServer(handler)
	server.TLS = authority.BackendTLS(tb)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	tb.Cleanup(server.Close)
	return server.URL
}

// MutualKeys returns the `tls` key of an engine that trusts this authority, and has a certificate of it.
func (authority *Identity) MutualKeys(tb testing.TB) string {
	tb.Helper()
	own := authority.Issue(tb, "tailgate")
	return fmt.Sprintf("tls: {ca_file: %q, cert_file: %q, key_file: %q}",
		authority.CertFile, own.CertFile, own.KeyFile)
}
