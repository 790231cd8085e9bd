package login

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"golang.org/x/sync/semaphore"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/internal/settings/hostport"
)

const (
	// keyLifetime is how long keys serve before they are fetched again, so that a withdrawn one stops working.
	keyLifetime = 5 * time.Minute
	// fetchInterval is the least time between two fetches. Anybody can ask for one, by naming an unknown key.
	fetchInterval = 5 * time.Second
	// longestOutage is how long the last keys serve while their server fails.
	longestOutage    = 24 * time.Hour
	fetchTimeout     = 5 * time.Second
	maxDocumentBytes = 1 << 20
)

// keyServer gives the keys that the issuer publishes over HTTP.
// It fetches them during a login, so that the gateway starts while the issuer is down.
//
// oidc.RemoteKeySet would not do: it trusts a withdrawn key until a token names an unknown one, fetches for every
// such token, takes keys that are meant for encryption, and loses all keys if one is malformed.
type keyServer struct {
	issuer string
	// keysURL is empty if discovery at the issuer is to find it.
	keysURL   string
	transport strictTransport
	logger    *slog.Logger

	// turn is held during a fetch, and state is replaced only under it.
	turn  *semaphore.Weighted
	state atomic.Pointer[keyState]
}

// keyState is the outcome of the fetches so far. It does not change.
type keyState struct {
	keys      []jose.JSONWebKey
	fetchedAt time.Time
	// triedAt is when the last fetch ended, and failure why it failed, if it did.
	triedAt time.Time
	failure error
}

// canServe reports whether the wanted key is there, and not too old to be used at all.
func (k *keyState) canServe(wantedID string) bool {
	isWanted := func(key jose.JSONWebKey) bool { return wantedID == "" || key.KeyID == wantedID }
	return slices.ContainsFunc(k.keys, isWanted) && time.Since(k.fetchedAt) <= longestOutage
}

func (k *keyState) needsFetch(wantedID string) bool {
	isStale := time.Since(k.fetchedAt) > keyLifetime
	return (isStale || !k.canServe(wantedID)) && time.Since(k.triedAt) > fetchInterval
}

func newKeyServer(c config.JWT, logger *slog.Logger) (keySource, error) {
	if !isSafeURL(cmp.Or(c.JWKSURL, c.Issuer)) {
		return nil, errors.New("jwks_url: it, or without it and jwks_file the issuer, must be an https URL; " +
			"http will do on loopback")
	}
	tlsConfig, err := c.TLS.Load()
	if err != nil {
		return nil, fmt.Errorf("tls.%w", err)
	}
	network := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: tlsConfig, DisableKeepAlives: true}
	server := &keyServer{
		issuer:    c.Issuer,
		keysURL:   c.JWKSURL,
		transport: strictTransport{network},
		logger:    logger,
		turn:      semaphore.NewWeighted(1),
	}
	server.state.Store(&keyState{})
	return server, nil
}

// isSafeURL reports whether keys that come from a URL can be trusted: it must be https, or on this machine.
func isSafeURL(text string) bool {
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || address.User != nil {
		return false
	}
	return address.Scheme == "https" || (address.Scheme == "http" && hostport.IsLoopback(address.Hostname()))
}

func (s *keyServer) current() []jose.JSONWebKey { return s.state.Load().keys }

func (s *keyServer) get(ctx context.Context, wantedID string) ([]jose.JSONWebKey, error) {
	if err := s.refresh(ctx, wantedID); err != nil {
		return nil, err
	}
	state := s.state.Load()
	if state.failure != nil && !state.canServe(wantedID) {
		return nil, state.failure
	}
	return state.keys, nil
}

// refresh fetches the keys if that is due. Only a login whose key is missing waits for another's fetch.
// After a failure the earlier keys stay. It returns an error only if ctx ends during that wait.
func (s *keyServer) refresh(ctx context.Context, wantedID string) error {
	switch state := s.state.Load(); {
	case !state.needsFetch(wantedID):
		return nil
	case !state.canServe(wantedID):
		if err := s.turn.Acquire(ctx, 1); err != nil {
			return err
		}
	case !s.turn.TryAcquire(1):
		return nil
	}
	defer s.turn.Release(1)
	next := *s.state.Load()
	if !next.needsFetch(wantedID) {
		return nil
	}
	// Clients that hang up must not keep a withdrawn key in use. fetchTimeout bounds the wait.
	keys, err := s.fetch(context.WithoutCancel(ctx))
	next.triedAt = time.Now()
	next.failure = err
	if err == nil {
		next.keys = keys
		next.fetchedAt = next.triedAt
	} else {
		s.logger.Warn("the keys for tokens could not be fetched", "error", err)
	}
	s.state.Store(&next)
	return nil
}

func (s *keyServer) fetch(ctx context.Context) ([]jose.JSONWebKey, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	address, err := s.findKeysURL(ctx)
	if err != nil {
		return nil, err
	}
	document, err := s.download(ctx, address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", address, err)
	}
	keys, err := parseKeys(document)
	return keys, prefixed(address+": ", err)
}

// findKeysURL returns the configured address of the keys, or else the one that OpenID Connect discovery gives.
func (s *keyServer) findKeysURL(ctx context.Context) (string, error) {
	if s.keysURL != "" {
		return s.keysURL, nil
	}
	address := strings.TrimSuffix(s.issuer, "/") + "/.well-known/openid-configuration"
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, &http.Client{Transport: s.transport}), s.issuer)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return "", fmt.Errorf("%s: %w", address, failed.Err)
	}
	if mismatch, ok := errors.AsType[*oidc.IssuerMismatchError](err); ok && mismatch.Discovered != "" {
		return "", fmt.Errorf("%s is for the issuer %.200q, which auth.jwt.issuer must spell the same",
			address, mismatch.Discovered)
	}
	var metadata struct {
		KeysURL string `json:"jwks_uri"`
	}
	if err == nil {
		err = provider.Claims(&metadata)
	}
	if err != nil || !isSafeURL(metadata.KeysURL) {
		return "", fmt.Errorf("%s names no jwks_uri with https", address)
	}
	return metadata.KeysURL, nil
}

func (s *keyServer) download(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil {
		return nil, err
	}
	response, err := s.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	return io.ReadAll(response.Body)
}

// strictTransport returns only answers with the status 200, and at most maxDocumentBytes of them.
// So no client follows a redirect, which could lead away from https.
type strictTransport struct{ network http.RoundTripper }

func (t strictTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.network.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	body := response.Body
	defer func() { _ = body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("HTTP status %d", response.StatusCode)
	}
	document, err := io.ReadAll(io.LimitReader(body, maxDocumentBytes))
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(document))
	return response, nil
}
