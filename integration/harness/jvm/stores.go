package jvm

import (
	"path/filepath"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// StorePassword opens both files of [Stores].
const StorePassword = "store-password"

// Stores are the paths of two PKCS #12 files, for Java programs that read no PEM.
type Stores struct{ Key, Trust string }

// MakeStores puts own's key and certificate into one store, and the authority's certificate into the other.
func MakeStores(tb testing.TB, authority, own *testkit.Identity) Stores {
	tb.Helper()
	classes := Compile(tb, harness.Path(tb, "integration/harness/jvm/testdata/Stores.java"), "")
	directory := tb.TempDir()
	mustSucceed(tb, "java", append(QuickStart(),
		"-cp", classes, "Stores", directory, StorePassword, authority.CertFile, own.CertFile, own.KeyFile)...)
	return Stores{Key: filepath.Join(directory, "key.p12"), Trust: filepath.Join(directory, "trust.p12")}
}

// TrustOptions returns the options of a JDBC URL that name the trust store.
func (s Stores) TrustOptions() string {
	return ";sslTrustStore=" + s.Trust + ";trustStorePassword=" + StorePassword
}
