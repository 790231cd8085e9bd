package config

import (
	"slices"
	"time"

	"github.com/tailgate-sql/tailgate/internal/security/access"
	"github.com/tailgate-sql/tailgate/internal/security/audit/auditconfig"
	"github.com/tailgate-sql/tailgate/internal/security/secret"
	"github.com/tailgate-sql/tailgate/internal/security/tlsconfig"
)

// Auth says who may connect. Any number of its methods may be on.
type Auth struct {
	// Anonymous alone allows listening beyond loopback, with names taken on trust. Beside a method it lets in the user "anonymous".
	Anonymous bool `yaml:"anonymous"`
	// PasswordFile is an htpasswd file with bcrypt hashes.
	PasswordFile string `yaml:"password_file"`
	LDAP         LDAP   `yaml:"ldap"`
	JWT          JWT    `yaml:"jwt"`
	// ClientCertificate takes the common name of a client's certificate for its user.
	ClientCertificate bool `yaml:"client_certificate"`
	// Remember is how long a login over HTTP holds before it is checked again.
	Remember time.Duration `yaml:"remember"`
}

// LDAP is on if any of its keys is set.
type LDAP struct {
	URL      string     `yaml:"url"`
	StartTLS bool       `yaml:"start_tls"`
	TLS      *ClientTLS `yaml:"tls"`
	// BindDN is the account that searches. Without it, searches are anonymous or the user's own.
	BindDN       string `yaml:"bind_dn"`
	BindPassword Secret `yaml:"bind_password"`
	// UserDN is what to bind as, with {user} in it. Without it the user is searched for.
	UserDN        string `yaml:"user_dn"`
	UserBase      string `yaml:"user_base"`
	UserFilter    string `yaml:"user_filter"`
	UserAttribute string `yaml:"user_attribute"`
	// GroupBase turns the search for groups on.
	GroupBase      string        `yaml:"group_base"`
	GroupFilter    string        `yaml:"group_filter"`
	GroupAttribute string        `yaml:"group_attribute"`
	Timeout        time.Duration `yaml:"timeout"`
}

// JWT is on if any of its keys is set.
type JWT struct {
	Issuer   string `yaml:"issuer"`
	Audience string `yaml:"audience"`
	// Without either of these, the keys are found by OpenID Connect discovery at the issuer.
	JWKSURL     string     `yaml:"jwks_url"`
	JWKSFile    string     `yaml:"jwks_file"`
	TLS         *ClientTLS `yaml:"tls"`
	UserClaim   string     `yaml:"user_claim"`
	GroupsClaim string     `yaml:"groups_claim"`
}

type (
	// ServerTLS is the section tls.
	ServerTLS = tlsconfig.Server
	// ClientTLS says how to reach another server.
	ClientTLS = tlsconfig.Client
	// Access is the section access.
	Access = access.Config
	// AccessRule is one of its rules.
	AccessRule = access.Rule
	// AccessProxy is one of its proxies.
	AccessProxy = access.Proxy
	// Who names users and groups.
	Who = access.Who
	// Audit is the section audit.
	Audit = auditconfig.Config
	// AuditKafka is its topic.
	AuditKafka = auditconfig.Kafka
)

// Secret is written as its text, as {file: PATH} or as {env: NAME}. It is never printed.
type Secret = secret.Secret

// NewSecret returns the secret whose text is given.
func NewSecret(text string) Secret { return secret.Of(text) }

// PrivateFiles are those that SQL must not reach, even where they lie in an allowed directory.
func (c *Config) PrivateFiles() []string {
	files := []string{c.file, c.Auth.PasswordFile, c.Auth.JWT.JWKSFile, c.TLS.CertFile, c.TLS.KeyFile, c.TLS.ClientCAFile,
		secret.FileOf(c.Auth.LDAP.BindPassword), secret.FileOf(c.ZooKeeper.Password)}
	clients := []*ClientTLS{c.Auth.LDAP.TLS, c.Auth.JWT.TLS}
	if kafka := c.Audit.Kafka; kafka != nil {
		if clients = append(clients, kafka.TLS); kafka.SASL != nil {
			files = append(files, secret.FileOf(kafka.SASL.Password))
		}
	}
	for _, client := range clients {
		if client != nil {
			files = append(files, client.CAFile, client.CertFile, client.KeyFile)
		}
	}
	if c.Audit.File != "" {
		// Rotation adds to the name.
		files = append(files, c.Audit.File+"*")
	}
	return slices.DeleteFunc(files, func(file string) bool { return file == "" })
}
