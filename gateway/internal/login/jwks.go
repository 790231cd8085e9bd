package login

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/internal/security/reload"
	"github.com/tailgate-sql/tailgate/internal/settings/hostport"
)

const (
	// Keys are fetched again after keyLifetime, so that a withdrawn one stops working, and for an unknown id, but not more often than fetchInterval.
	keyLifetime, fetchInterval = 5 * time.Minute, 5 * time.Second
	// longestOutage is how long the last keys serve while their server fails.
	longestOutage    = 24 * time.Hour
	fetchTimeout     = 5 * time.Second
	maxDocumentBytes = 1 << 20
)

// parseKeys passes over the kinds of key that it cannot use, as the standard asks.
func parseKeys(document []byte) (keys []jose.JSONWebKey, _ error) {
	var set struct{ Keys []json.RawMessage }
	if json.Unmarshal(bytes.TrimPrefix(document, []byte("\uFEFF")), &set) != nil {
		return nil, errors.New(`want JSON of the form {"keys": [...]}`)
	}
	for _, raw := range set.Keys {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(raw) == nil && key.IsPublic() && key.Use != "enc" {
			keys = append(keys, key)
		}
	}
	if keys == nil {
		return nil, errors.New("it has no public key for signatures")
	}
	return keys, nil
}

func keysInFile(path string, logger *slog.Logger) (func(context.Context, string) ([]jose.JSONWebKey, error), error) {
	file, err := reload.New(func() ([]jose.JSONWebKey, error) {
		document, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		return parseKeys(document)
	}, path)
	return func(context.Context, string) ([]jose.JSONWebKey, error) {
		keys, err := file.Get()
		if err != nil {
			logger.Warn("jwks_file has changed and cannot be used, so the earlier keys stay", "error", err)
		}
		return keys, nil
	}, prefixed("jwks_file: ", err)
}

// keyServer fetches during a login, so the gateway starts while the issuer is down.
type keyServer struct {
	config.JWT
	transport http.RoundTripper
	logger    *slog.Logger

	// turn guards the rest.
	turn               chan struct{}
	keys               []jose.JSONWebKey
	fetchedAt, triedAt time.Time
	failure            error
}

func keysOnServer(c config.JWT, logger *slog.Logger) (func(context.Context, string) ([]jose.JSONWebKey, error), error) {
	if !isSafeURL(cmp.Or(c.JWKSURL, c.Issuer)) {
		return nil, errors.New("jwks_url: it, or without it and jwks_file the issuer, must be an https URL; http will do on loopback")
	}
	tlsConfig, err := c.TLS.Load()
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: tlsConfig, DisableKeepAlives: true}
	return (&keyServer{JWT: c, transport: transport, logger: logger, turn: make(chan struct{}, 1)}).get, prefixed("tls.", err)
}

func isSafeURL(text string) bool {
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || address.User != nil {
		return false
	}
	return address.Scheme == "https" || address.Scheme == "http" && hostport.IsLoopback(address.Hostname())
}

func (s *keyServer) get(ctx context.Context, id string) ([]jose.JSONWebKey, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	isKnown := slices.ContainsFunc(s.keys, func(key jose.JSONWebKey) bool { return id == "" || key.KeyID == id })
	if (!isKnown || time.Since(s.fetchedAt) > keyLifetime) && time.Since(s.triedAt) > fetchInterval {
		keys, err := s.fetch(ctx)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if s.triedAt, s.failure = time.Now(), err; err == nil {
			s.keys, s.fetchedAt = keys, s.triedAt
		} else {
			s.logger.Warn("the keys for tokens could not be fetched", "error", err)
		}
	}
	if s.failure != nil && (!isKnown || time.Since(s.fetchedAt) > longestOutage) {
		return nil, s.failure
	}
	return s.keys, nil
}

func (s *keyServer) fetch(ctx context.Context) ([]jose.JSONWebKey, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	address, err := s.discover(ctx)
	if err != nil {
		return nil, err
	}
	document, err := s.download(ctx, address)
	if err != nil {
		return nil, err
	}
	keys, err := parseKeys(document)
	return keys, prefixed(address+": ", err)
}

func (s *keyServer) discover(ctx context.Context) (string, error) {
	if s.JWKSURL != "" {
		return s.JWKSURL, nil
	}
	address := strings.TrimSuffix(s.Issuer, "/") + "/.well-known/openid-configuration"
	document, err := s.download(ctx, address)
	var provider struct {
		Issuer string `json:"issuer"`
		Keys   string `json:"jwks_uri"`
	}
	switch {
	case err != nil:
		return "", err
	case json.Unmarshal(document, &provider) != nil || !isSafeURL(provider.Keys):
		return "", fmt.Errorf("%s names no jwks_uri with https", address)
	case provider.Issuer != s.Issuer:
		return "", fmt.Errorf("%s is for the issuer %.200q, which auth.jwt.issuer must spell the same", address, provider.Issuer)
	}
	return provider.Keys, nil
}

// download follows no redirect, which could lead away from https.
func (s *keyServer) download(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil {
		return nil, err
	}
	response, err := s.transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", address, err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: HTTP status %d", address, response.StatusCode)
	}
	return io.ReadAll(io.LimitReader(response.Body, maxDocumentBytes))
}
