package kafka

import (
	"context"
	"errors"
	"io"
	"net"
	"strconv"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/apiversions"
	"github.com/segmentio/kafka-go/protocol/saslauthenticate"
	"github.com/segmentio/kafka-go/protocol/saslhandshake"
	"github.com/segmentio/kafka-go/sasl"

	"github.com/tailgate-sql/tailgate/internal/flow/await"
)

// minRenewalInterval is the least time that a broker accepts between two re-authentications of a connection.
const minRenewalInterval = time.Second

// session is a connection that has logged in with SASL, and logs in again before the broker's
// connections.max.reauth.ms runs out. kafka-go's own login ignores that lifetime, so the broker would hang up on a
// request, and a producer could not tell whether its records were stored.
//
// The transport sends one request at a time and reads its reply, so a Write that follows a Read starts a request.
type session struct {
	net.Conn
	mechanism sasl.Mechanism
	// ctx ends when the client is closed. It tells the mechanism which broker this is.
	ctx context.Context
	// wire carries the logins, on the same connection.
	wire *protocol.Conn

	// renewAt is zero if the login does not expire.
	renewAt, renewedAt time.Time
	isWritingRequest   bool
}

// newSession logs in on a new connection to a broker. The connection's deadline limits the wait.
func (c *client) newSession(conn net.Conn, address string) (*session, error) {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := strconv.Atoi(portText)
	if err != nil {
		return nil, err
	}
	s := &session{
		Conn:      conn,
		mechanism: c.cluster.SASL,
		ctx:       sasl.WithMetadata(c.lifetime, &sasl.Metadata{Host: host, Port: port}),
		wire:      protocol.NewConn(conn, c.transport.ClientID),
	}
	if err := s.negotiateVersions(); err != nil {
		return nil, err
	}
	return s, s.logIn()
}

func (s *session) negotiateVersions() error {
	reply, err := s.wire.RoundTrip(new(apiversions.Request))
	if err != nil {
		return err
	}
	offered := reply.(*apiversions.Response)
	versions := map[protocol.ApiKey]int16{}
	for _, api := range offered.ApiKeys {
		key := protocol.ApiKey(api.ApiKey)
		versions[key] = key.SelectVersion(api.MinVersion, api.MaxVersion)
	}
	s.wire.SetVersions(versions)
	return codeError(offered.ErrorCode)
}

// logIn runs the mechanism's exchange. It sets renewAt to half of the lifetime that the broker grants, which leaves
// the other half for a request to get there.
func (s *session) logIn() error {
	reply, err := s.wire.RoundTrip(&saslhandshake.Request{Mechanism: s.mechanism.Name()})
	if err != nil {
		return err
	}
	if err := codeError(reply.(*saslhandshake.Response).ErrorCode); err != nil {
		return err
	}
	steps, message, err := s.mechanism.Start(s.ctx)
	if err != nil {
		return err
	}
	s.renewAt = time.Time{}
	for done := false; !done; {
		sentAt := time.Now()
		answer, err := s.authenticate(message)
		if err != nil {
			return err
		}
		if lifetime := time.Duration(answer.SessionLifetimeMs) * time.Millisecond; lifetime > 0 {
			s.renewAt = sentAt.Add(lifetime / 2)
		}
		done, message, err = steps.Next(s.ctx, answer.AuthBytes)
		if err != nil {
			return err
		}
	}
	return nil
}

// authenticate sends one message of the mechanism.
func (s *session) authenticate(message []byte) (*saslauthenticate.Response, error) {
	reply, err := s.wire.RoundTrip(&saslauthenticate.Request{AuthBytes: message})
	if errors.Is(err, io.EOF) {
		// Some brokers refuse a login by hanging up.
		return nil, kafkago.SASLAuthenticationFailed
	}
	if err != nil {
		return nil, err
	}
	answer := reply.(*saslauthenticate.Response)
	return answer, codeError(answer.ErrorCode)
}

// renewIfDue logs in again if it is time. A broker allows that even after the session has expired.
func (s *session) renewIfDue() error {
	if s.renewAt.IsZero() || time.Now().Before(s.renewAt) {
		return nil
	}
	if err := await.Sleep(s.ctx, minRenewalInterval-time.Since(s.renewedAt)); err != nil {
		return err
	}
	err := s.logIn()
	s.renewedAt = time.Now()
	return err
}

func (s *session) Write(data []byte) (int, error) {
	if !s.isWritingRequest {
		if err := s.renewIfDue(); err != nil {
			return 0, notSentError{err}
		}
		s.isWritingRequest = true
	}
	return s.Conn.Write(data)
}

func (s *session) Read(data []byte) (int, error) {
	s.isWritingRequest = false
	return s.Conn.Read(data)
}
