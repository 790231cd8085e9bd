//go:build interop

package security

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/go-ldap/ldap/v3"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

// Like Active Directory, it takes a name with an empty password for an anonymous bind. Only those who have bound can
// read.
const slapdConfiguration = `include %[1]s/etc/ldap/schema/core.schema
include %[1]s/etc/ldap/schema/cosine.schema
include %[1]s/etc/ldap/schema/nis.schema
include %[1]s/etc/ldap/schema/inetorgperson.schema
modulepath %[1]s/usr/lib/ldap
moduleload back_mdb
allow bind_anon_dn
TLSCertificateFile %[3]s
TLSCertificateKeyFile %[4]s
database mdb
suffix dc=example
rootdn cn=search,dc=example
rootpw search-password
directory %[2]s
access to attrs=userPassword by anonymous auth
access to * by users read
`

const (
	people      = "ou=people,dc=example"
	awkwardName = `o'neil (a*b), c\d {dn}`
	searchLogin = "bind_dn: 'cn=search,dc=example', bind_password: search-password, "
	withGroups  = "group_base: 'dc=example', "
)

// directory is a real slapd. Each person's password is "ldap-" and the name.
type directory struct {
	*testkit.Process
	plain, secured string
	authority      *testkit.Identity
}

func startSlapd(t *testing.T) directory {
	home := harness.Installed(t, "INTEROP_SLAPD")
	d := directory{
		plain: "ldap://" + harness.FreeAddress(t), secured: "ldaps://" + harness.FreeAddress(t),
		authority: testkit.NewAuthority(t),
	}
	own := d.authority.Issue(t, "slapd")
	file := harness.WriteFile(t, t.TempDir(), "slapd.conf",
		fmt.Sprintf(slapdConfiguration, home, t.TempDir(), own.CertFile, own.KeyFile))
	libraries, err := filepath.Glob(home + "/usr/lib/*-linux-*")
	testkit.Must(t, err)
	process := harness.Command(t, home+"/usr/sbin/slapd", "-f", file, "-h", d.plain+" "+d.secured, "-d", "none")
	process.Env = append(process.Env, "LD_LIBRARY_PATH="+strings.Join(libraries, ":"))
	d.Process = testkit.Start(t, process)
	d.Await(t, "slapd starting")

	conn, err := ldap.DialURL(d.plain)
	testkit.Must(t, err)
	defer func() { _ = conn.Close() }()
	testkit.Must(t, conn.Bind("cn=search,dc=example", "search-password"))
	add := func(dn string, attributes map[string][]string) {
		request := ldap.NewAddRequest(dn, nil)
		for name, values := range attributes {
			request.Attribute(name, values)
		}
		testkit.Must(t, conn.Add(request))
	}
	add("dc=example", map[string][]string{"objectClass": {"domain"}})
	add(people, map[string][]string{"objectClass": {"organizationalUnit"}})
	dnOf := func(name string) string { return "uid=" + ldap.EscapeDN(name) + "," + people }
	for _, name := range []string{"grace", "edsger", "alan", "outsider", awkwardName} {
		add(dnOf(name), map[string][]string{
			"objectClass": {"inetOrgPerson"}, "cn": {name}, "sn": {"Same"}, "userPassword": {"ldap-" + name},
		})
	}
	add("cn=lab,dc=example", map[string][]string{
		"objectClass": {"groupOfNames"}, "member": {dnOf("grace"), dnOf("edsger"), dnOf(awkwardName)},
	})
	add("cn=unix,dc=example",
		map[string][]string{"objectClass": {"posixGroup"}, "gidNumber": {"1"}, "memberUid": {"alan"}})
	return d
}

func (d directory) serve(t *testing.T, keys string) *harness.Server {
	return harness.ServeYAML(t, `auth: {ldap: {`+keys+`}}
access:
  rules: [{groups: [lab, unix], engines: [local]}]
  proxies: [{users: [alan], act_for: {groups: [lab]}}]`)
}

func ldapLogins(t *testing.T, d directory) {
	trusted := "tls: {ca_file: " + d.authority.CertFile + "}, "
	search := "user_base: '" + people + "'"
	template := "user_dn: 'uid={user}," + people + "'"
	for name, keys := range map[string]string{
		"search":          "url: " + d.plain + ", " + searchLogin + withGroups + search,
		"ldaps":           "url: " + d.secured + ", " + trusted + searchLogin + withGroups + search,
		"bind, start_tls": "url: " + d.plain + ", start_tls: true, " + trusted + withGroups + template,
	} {
		t.Run(name, func(t *testing.T) {
			s := d.serve(t, keys)
			for _, c := range [][3]string{
				{"grace", "ldap-grace", "grace"},
				{" GRACE", "ldap-grace", "grace"},
				{"alan", "ldap-alan", "alan"},
				{awkwardName, "ldap-" + awkwardName, awkwardName},
				{"outsider", "ldap-outsider", "may not use any engine"},
				{"grace", "ldap-alan", "is wrong"},
				{"nobody", "x", "is wrong"},
				{"gra*", "ldap-grace", "is wrong"},
				{"*", "ldap-grace", "is wrong"},
				{"x)(|(uid=grace)", "ldap-grace", "is wrong"},
				{`\67race`, "ldap-grace", "is wrong"},
				{"grace," + people, "ldap-grace", "is wrong"},
			} {
				login := thrift.Endpoint{User: c[0], Password: c[1]}
				testkit.Contains(t, s.Answer(login, nil, "SELECT current_user()"), c[2])
			}
			testkit.Contains(t, s.Answer(thrift.Endpoint{User: "grace", NoSASL: true}, nil, "SELECT 1"),
				"needs a login")
			for _, password := range []string{"ldap-grace", "search-password"} {
				testkit.Equal(t, strings.Contains(s.String(), password), false)
			}
		})
	}

	grace := thrift.Endpoint{User: "grace", Password: "ldap-grace"}
	alan := thrift.Endpoint{User: "alan", Password: "ldap-alan"}
	s := d.serve(t, "url: "+d.plain+", "+searchLogin+withGroups+search)
	actFor := func(user string) map[string]string { return map[string]string{"hive.server2.proxy.user": user} }
	testkit.Equal(t, s.Answer(alan, actFor("Grace"), "SELECT current_user()"), "grace")
	testkit.Contains(t, s.Answer(alan, actFor("outsider"), "SELECT 1"), "may not act for")
	for password, want := range map[string]string{"ldap-grace": "| local ", "ldap-alan": "is wrong"} {
		testkit.Contains(t, s.ManageAs("grace", password, "engines"), want)
	}
	ambiguous := d.serve(t, "url: "+d.plain+", user_filter: '(|(uid={user})(sn=Same))', "+searchLogin+search)
	testkit.Contains(t, ambiguous.Answer(grace, nil, "SELECT 1"), "is wrong")
	for keys, cause := range map[string]string{
		"url: " + d.secured + ", " + template:                                                  "unknown authority",
		"url: " + d.plain + ", bind_dn: 'cn=search,dc=example', bind_password: bad, " + search: "the bind as bind_dn",
		"url: ldap://" + harness.FreeAddress(t) + ", " + template:                              "connection refused",
	} {
		broken := d.serve(t, keys)
		testkit.Contains(t, broken.Answer(grace, nil, "SELECT 1"), "cannot be checked now")
		broken.Await(t, cause)
	}
	frozen := d.serve(t, "url: "+d.plain+", timeout: 200ms, "+template)
	d.Signal(t, syscall.SIGSTOP)
	defer d.Signal(t, syscall.SIGCONT)
	testkit.Contains(t, frozen.Answer(grace, nil, "SELECT 1"), "cannot be checked now")
	frozen.Await(t, "did not answer in time")
}
