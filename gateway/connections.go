package gateway

import (
	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/gateway/internal/connlimit"
)

// The defaults follow limits.sessions, so that a server that admits more sessions admits their connections too.
const (
	connectionsPerSession = 4
	leastConnections      = 4096
	leastPendingLogins    = 1024
)

// connectionLimits returns the limits of the HiveServer2 port that are in force.
func (s *Server) connectionLimits() connlimit.Limits { return connectionLimitsOf(s.config().Limits) }

// adminConnectionLimits returns those of the admin port, which must answer while the other is full. So it counts by
// itself, and low limits do not apply to it. Nor does the login timeout, since a probe never logs in.
func (s *Server) adminConnectionLimits() connlimit.Limits {
	other := s.connectionLimits()
	limits := connlimit.Limits{Pending: max(other.Pending, leastPendingLogins)}
	if other.Connections != 0 {
		limits.Connections = max(other.Connections, leastConnections)
	}
	return limits
}

func connectionLimitsOf(c config.Limits) connlimit.Limits {
	limits := connlimit.Limits{Pending: leastPendingLogins, LoginTimeout: c.LoginTimeout}
	if c.Sessions != nil {
		sessions := min(*c.Sessions, 1<<28) // The product must not overflow.
		limits.Connections = max(leastConnections, connectionsPerSession*sessions)
		limits.Pending = max(leastPendingLogins, sessions)
	}
	if c.Connections != nil {
		limits.Connections = *c.Connections
	}
	if c.ConnectionsPerAddress != nil {
		limits.PerAddress = *c.ConnectionsPerAddress
	}
	if c.PendingLogins != nil {
		limits.Pending = *c.PendingLogins
	}
	return limits
}
