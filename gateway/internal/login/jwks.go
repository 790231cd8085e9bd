package login

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/go-jose/go-jose/v4"

	"github.com/tailgate-sql/tailgate/internal/security/reload"
)

// keySource gives the public keys of the issuer of tokens. It is a keyFile or a keyServer.
type keySource interface {
	// get returns all current keys. The id of the wanted one, which may be empty, says when to look for new ones.
	get(ctx context.Context, wantedID string) ([]jose.JSONWebKey, error)
	// current returns the keys without waiting for a server.
	current() []jose.JSONWebKey
}

// parseKeys returns the public keys for signatures in a JSON Web Key Set.
// It passes over the keys that it cannot use, as the standard asks.
func parseKeys(document []byte) ([]jose.JSONWebKey, error) {
	var set struct{ Keys []json.RawMessage }
	if err := json.Unmarshal(bytes.TrimPrefix(document, []byte("\uFEFF")), &set); err != nil {
		return nil, errors.New(`want JSON of the form {"keys": [...]}`)
	}
	var keys []jose.JSONWebKey
	for _, raw := range set.Keys {
		var key jose.JSONWebKey
		err := key.UnmarshalJSON(raw)
		if err == nil && key.IsPublic() && key.Use != "enc" {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil, errors.New("it has no public key for signatures")
	}
	return keys, nil
}

// keyFile gives the keys in auth.jwt.jwks_file, which it reads again when it changes.
type keyFile struct {
	file   *reload.Files[[]jose.JSONWebKey]
	logger *slog.Logger
}

func newKeyFile(path string, logger *slog.Logger) (keySource, error) {
	read := func() ([]jose.JSONWebKey, error) {
		document, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		return parseKeys(document)
	}
	file, err := reload.New(read, path)
	if err != nil {
		return nil, fmt.Errorf("jwks_file: %w", err)
	}
	return &keyFile{file: file, logger: logger}, nil
}

func (f *keyFile) get(context.Context, string) ([]jose.JSONWebKey, error) { return f.current(), nil }

// current returns the keys as the file has them at this moment.
func (f *keyFile) current() []jose.JSONWebKey {
	keys, err := f.file.Get()
	if err != nil {
		f.logger.Warn("jwks_file has changed and cannot be used, so the earlier keys stay", "error", err)
	}
	return keys
}
