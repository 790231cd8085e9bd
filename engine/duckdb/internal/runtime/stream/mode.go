package stream

import (
	"regexp"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/flinkddl"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// presentEnd is the option that makes a read end where its topic ends when the statement starts.
const presentEnd = "'" + endPrefix + modeSuffix + "'='" + latestMode + "'"

// BoundedHint makes a query read a topic as it stands.
const BoundedHint = "/*+ OPTIONS(" + presentEnd + ") */"

// AsItStands returns the source that reads an endless topic only as far as its present end. ok is false for a source
// that ends anyway, that has no present end, or whose hint chooses its end, since a hint beats any setting.
func (c Clusters) AsItStands(encoded string) (ending Source, ok bool) {
	source, err := c.Resolve(encoded)
	if err != nil || source.Bounded || !source.IsTopic {
		return Source{}, false
	}
	d, _ := Decode(encoded) // Resolve has just decoded it, and parsed its hint.
	if d.Hint == "" {
		d.Hint = presentEnd
	} else {
		hinted, _ := flinkddl.ParseHint(d.Hint)
		if _, choosesEnd := hinted[endPrefix+modeSuffix]; choosesEnd {
			return Source{}, false
		}
		d.Hint = presentEnd + ", " + d.Hint
	}
	ending, err = c.Resolve(d.Encode())
	return ending, err == nil
}

// SnapshotName returns the name under which a topic without DDL is read as it stands, or "" for any other stream.
func SnapshotName(encoded string) string {
	d, err := Decode(encoded)
	if err != nil || d.Topic == "" {
		return ""
	}
	return spellName(d.Cluster+"_snapshot") + "." + spellName(d.Topic)
}

// spellName puts a name in back-quotes if it needs them.
func spellName(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return sqltext.Hive.QuoteName(name)
}

var plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
