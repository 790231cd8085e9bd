package login

import (
	"bytes"
	"context"
	"log/slog"

	"golang.org/x/crypto/bcrypt"

	"github.com/tailgate-sql/tailgate/gateway/auth"
	"github.com/tailgate-sql/tailgate/internal/security/htpasswd"
	"github.com/tailgate-sql/tailgate/internal/security/reload"
)

// passwordFile is the login method for an htpasswd file, which it reads again when it changes.
type passwordFile struct {
	file   *reload.Files[map[string][]byte]
	logger *slog.Logger
}

func newPasswordFile(path string, logger *slog.Logger) (*passwordFile, error) {
	file, err := reload.New(func() (map[string][]byte, error) { return htpasswd.Read(path) }, path)
	return &passwordFile{file, logger}, err
}

// hashes returns each user's hash as the file has it at this moment.
func (p *passwordFile) hashes() map[string][]byte {
	hashes, err := p.file.Get()
	if err != nil {
		p.logger.Warn("the password file has changed and cannot be used, so the earlier users stay", "error", err)
	}
	return hashes
}

// watch notices that the user has been removed, or has another password.
func (p *passwordFile) watch(c auth.Credentials) func() bool {
	user := c.User // The function must not keep the password.
	hash := p.hashes()[user]
	return func() bool { return !bytes.Equal(p.hashes()[user], hash) }
}

// Authenticate compares a password with the user's bcrypt hash.
func (p *passwordFile) Authenticate(_ context.Context, c auth.Credentials) (auth.Identity, error) {
	hashes := p.hashes()
	hash, known := hashes[c.User]
	if !known {
		// Compare with anybody else's hash. That takes as long, so the time does not tell who exists.
		for _, hash = range hashes {
			break
		}
	}
	matches := bcrypt.CompareHashAndPassword(hash, []byte(c.Password)) == nil
	switch {
	case !known:
		return auth.Identity{}, rejection("no such user")
	case !matches || c.Password == "" || len(c.Password) > htpasswd.MaxPasswordBytes:
		return auth.Identity{}, rejection("wrong password")
	}
	return auth.Identity{User: c.User}, nil
}
