package harness

import (
	"net"
	"strconv"
	"testing"

	"github.com/beltran/gohive"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// Gohive connects as ada with the gohive client. auth is "NONE" for SASL, "NOSASL" or "HTTP".
func (s *Server) Gohive(auth string, settings map[string]string) *gohive.Cursor {
	s.tb.Helper()
	host, portText, err := net.SplitHostPort(s.Address)
	testkit.Must(s.tb, err)
	port, err := strconv.Atoi(portText)
	testkit.Must(s.tb, err)

	configuration := gohive.NewConnectConfiguration()
	configuration.Username = "ada"
	configuration.Database = "default"
	configuration.HiveConfiguration = settings
	if auth == "HTTP" {
		auth = "NONE"
		configuration.TransportMode = "http"
		configuration.Password = "secret"
	}
	connection, err := gohive.Connect(host, port, auth, configuration)
	testkit.Must(s.tb, err)
	s.tb.Cleanup(func() { testkit.Must(s.tb, connection.Close()) })
	return connection.Cursor()
}

// GohiveRows reads up to count rows from a cursor.
func GohiveRows(tb testing.TB, cursor *gohive.Cursor, count int) (rows []map[string]any) {
	tb.Helper()
	for len(rows) < count && cursor.HasMore(tb.Context()) {
		testkit.Must(tb, cursor.Err)
		rows = append(rows, cursor.RowMap(tb.Context()))
		testkit.Must(tb, cursor.Err)
	}
	testkit.Must(tb, cursor.Err)
	return rows
}
