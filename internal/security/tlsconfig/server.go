package tlsconfig

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"

	"github.com/tailgate-sql/tailgate/internal/security/reload"
)

// Server is how clients reach this server. All its files are PEM, and are read again when they change.
type Server struct {
	CertFile string `yaml:"cert_file"`
	KeyFile  string `yaml:"key_file"`
	// ClientCAFile turns mutual TLS on. OptionalClientCertificate lets in clients without one too.
	ClientCAFile              string `yaml:"client_ca_file"`
	OptionalClientCertificate bool   `yaml:"optional_client_certificate"`
	// AllowPlaintext lets clients without TLS use the same port.
	AllowPlaintext bool `yaml:"allow_plaintext"`
}

// DemandsCertificate reports whether a client without one must be turned away.
func (s Server) DemandsCertificate() bool {
	return s.ClientCAFile != "" && !s.OptionalClientCertificate
}

// Load checks the keys, reads the files and returns the settings for a listener, or nil if no key is set.
// An error starts with the key that it is about.
// A handshake passes without a client's certificate, so that the caller can say why it refuses one.
func (s Server) Load(logger *slog.Logger) (*tls.Config, error) {
	switch {
	case s == Server{}:
		return nil, nil
	case s.CertFile == "" || s.KeyFile == "":
		return nil, errors.New("cert_file: it and key_file are both needed")
	case s.OptionalClientCertificate && s.ClientCAFile == "":
		return nil, errors.New("optional_client_certificate: needs client_ca_file")
	case s.AllowPlaintext && s.DemandsCertificate():
		return nil, errors.New("allow_plaintext: a client without TLS has no certificate; " +
			"set optional_client_certificate too")
	}
	files, err := reload.New(s.read, s.CertFile, s.KeyFile, s.ClientCAFile)
	if err != nil {
		return nil, err
	}
	currentConfig := func(*tls.ClientHelloInfo) (*tls.Config, error) {
		current, err := files.Get()
		if err != nil {
			logger.Warn("the TLS files have changed and cannot be used, so the earlier ones stay", "error", err)
		}
		return current, nil
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, GetConfigForClient: currentConfig}, nil
}

// read returns the settings for handshakes, from the files as they are.
func (s Server) read() (*tls.Config, error) {
	pair, err := loadPair(s.CertFile, s.KeyFile)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{
		MinVersion:   tls.VersionTLS12,
		Certificates: []tls.Certificate{*pair},
		// A resumed session would outlive a change of the files.
		SessionTicketsDisabled: true,
	}
	if s.ClientCAFile != "" {
		config.ClientAuth = tls.VerifyClientCertIfGiven
		config.ClientCAs, err = loadRoots(s.ClientCAFile)
		if err != nil {
			return nil, fmt.Errorf("client_ca_file: %w", err)
		}
	}
	return config, nil
}
