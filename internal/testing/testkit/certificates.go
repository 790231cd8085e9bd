package testkit

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Identity is a certificate and its key, in PEM files.
type Identity struct {
	CertFile, KeyFile string
	// BothFile has the key and then the certificate, as Kafka wants them.
	BothFile    string
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// NewAuthority makes a root that nothing else trusts.
func NewAuthority(tb testing.TB) *Identity {
	tb.Helper()
	return issue(tb, nil, &x509.Certificate{
		Subject:               pkix.Name{CommonName: rand.Text()},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	})
}

// Issue makes an identity for a client of that name, or for a server on loopback.
func (authority *Identity) Issue(tb testing.TB, name string) *Identity {
	tb.Helper()
	return issue(tb, authority, &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	})
}

// issue makes a key, and a certificate for it that signer has signed. With no signer it signs its own.
func issue(tb testing.TB, signer *Identity, template *x509.Certificate) *Identity {
	tb.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(tb, err)
	template.NotBefore = time.Now().Add(-time.Hour)
	template.NotAfter = time.Now().Add(24 * time.Hour)
	if signer == nil {
		signer = &Identity{certificate: template, key: key}
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, signer.certificate, &key.PublicKey, signer.key)
	Must(tb, err)
	certificate, err := x509.ParseCertificate(signed)
	Must(tb, err)
	encodedKey, err := x509.MarshalPKCS8PrivateKey(key)
	Must(tb, err)

	directory := tb.TempDir()
	write := func(name string, blocks ...*pem.Block) string {
		var content []byte
		for _, block := range blocks {
			content = append(content, pem.EncodeToMemory(block)...)
		}
		Must(tb, os.WriteFile(filepath.Join(directory, name), content, 0o600))
		return filepath.Join(directory, name)
	}
	certBlock := &pem.Block{Type: "CERTIFICATE", Bytes: signed}
	keyBlock := &pem.Block{Type: "PRIVATE KEY", Bytes: encodedKey}
	return &Identity{
		CertFile:    write("cert.pem", certBlock),
		KeyFile:     write("key.pem", keyBlock),
		BothFile:    write("both.pem", keyBlock, certBlock),
		certificate: certificate,
		key:         key,
	}
}
