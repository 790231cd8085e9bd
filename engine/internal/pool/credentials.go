package pool

import (
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// Credentials are how Tailgate itself logs in to an engine's backends. The zero value is no TLS and no login.
type Credentials struct {
	TLS      *tls.Config
	Username string
	// The secrets are pointers, which fmt prints as addresses. They are nil if they are not set.
	password, token *string
}

// LoadCredentials reads the certificates and the secrets. An error starts with the key that it is about.
func (c *Config) LoadCredentials() (Credentials, error) {
	switch {
	case c.Token.IsSet() && (c.Password.IsSet() || c.Username != ""):
		return Credentials{}, errors.New("token: give either it, or username and password")
	case c.Password.IsSet() && c.Username == "":
		return Credentials{}, errors.New("username: is missing, and password needs it")
	case strings.ContainsFunc(c.Username, unicode.IsControl):
		return Credentials{}, errors.New("username: has a control character")
	}
	tlsConfig, err := c.TLS.Load()
	if err != nil {
		return Credentials{}, fmt.Errorf("tls.%w", err)
	}
	credentials := Credentials{TLS: tlsConfig, Username: c.Username}
	if c.Password.IsSet() {
		password, err := c.loadPassword()
		if err != nil {
			return Credentials{}, fmt.Errorf("password: %w", err)
		}
		credentials.password = &password
	}
	if c.Token.IsSet() {
		token, err := c.loadToken()
		if err != nil {
			return Credentials{}, fmt.Errorf("token: %w", err)
		}
		credentials.token = &token
	}
	return credentials, nil
}

func (c *Config) loadPassword() (string, error) {
	password, err := c.Password.Reveal()
	if err != nil {
		return "", err
	}
	if strings.ContainsFunc(password, unicode.IsControl) {
		return "", errors.New("has a line break or another control character")
	}
	return password, nil
}

func (c *Config) loadToken() (string, error) {
	token, err := c.Token.Reveal()
	if err != nil {
		return "", err
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.New("want printable ASCII with no space or line break, and without the word Bearer")
	}
	return token, nil
}

// Password returns the password, or the empty string if there is none.
func (c Credentials) Password() string { return valueOrEmpty(c.password) }

// Token returns the bearer token, or the empty string if there is none.
func (c Credentials) Token() string { return valueOrEmpty(c.token) }

func valueOrEmpty(secret *string) string {
	if secret == nil {
		return ""
	}
	return *secret
}

// Redact takes secrets out of a backend's message, which may repeat what the backend was sent.
func Redact(message string, secrets ...string) string {
	for _, secret := range secrets {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, "[hidden]")
		}
	}
	return message
}
