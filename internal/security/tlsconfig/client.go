// Package tlsconfig turns the `tls` keys of the configuration into crypto/tls's settings.
// [Server] is for the gateway's own ports, and [Client] for the servers that it calls.
package tlsconfig

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"

	"github.com/tailgate-sql/tailgate/internal/security/reload"
)

// Client says how to reach a server. All its files are PEM.
type Client struct {
	// CAFile replaces the system's roots.
	CAFile string `yaml:"ca_file"`
	// CertFile and KeyFile are for mutual TLS, and are read again when they change.
	CertFile string `yaml:"cert_file"`
	KeyFile  string `yaml:"key_file"`
	// ServerName is what the certificate must name, if that is not the host that is dialled.
	ServerName string `yaml:"server_name"`
}

// Load reads the files and returns the settings for a connection. For a nil Client, which means no TLS, it returns nil.
// An error starts with the key that it is about.
func (c *Client) Load() (*tls.Config, error) {
	if c == nil {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: c.ServerName}
	if c.CAFile != "" {
		roots, err := loadRoots(c.CAFile)
		if err != nil {
			return nil, fmt.Errorf("ca_file: %w", err)
		}
		config.RootCAs = roots
	}
	if c.CertFile == "" && c.KeyFile == "" {
		return config, nil
	}
	if c.CertFile == "" || c.KeyFile == "" {
		return nil, errors.New("cert_file: it and key_file need each other")
	}
	read := func() (*tls.Certificate, error) { return loadPair(c.CertFile, c.KeyFile) }
	files, err := reload.New(read, c.CertFile, c.KeyFile)
	if err != nil {
		return nil, err
	}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, _ := files.Get() // The earlier pair serves while only one of the files has been replaced.
		return pair, nil
	}
	return config, nil
}

func loadPair(certFile, keyFile string) (*tls.Certificate, error) {
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("cert_file: it and key_file must be PEM, with no passphrase: %w", err)
	}
	return &pair, nil
}

func loadRoots(path string) (*x509.CertPool, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(content) {
		return nil, fmt.Errorf("%s has no certificate in PEM; a JKS or PKCS#12 store must be converted first", path)
	}
	return roots, nil
}
