package admin

import (
	"maps"
	"slices"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/internal/wire"
	"github.com/tailgate-sql/tailgate/session"
)

func TestTheOpenAPIFileHasEveryRoute(t *testing.T) {
	document, err := openapi3.NewLoader().LoadFromFile("../../openapi.yaml")
	testkit.Must(t, err)
	testkit.Must(t, document.Validate(t.Context()))
	var described []string
	for path, item := range document.Paths.Map() {
		for method := range item.Operations() {
			described = append(described, method+" "+path)
		}
	}
	slices.Sort(described)
	testkit.Equal(t, described, slices.Sorted(maps.Keys(apiRoutes)))
}

func TestAStatementMayBeAsLongAsOverHiveServer2(t *testing.T) {
	testkit.Equal(t, maxDocumentBytes, wire.MaxStringBytes)
}

func TestOnlyAWholeHandleKeepsItsSecret(t *testing.T) {
	handle := session.Handle{ID: [16]byte{1, 15: 2}, Secret: [16]byte{3, 15: 4}}
	text := encodeHandle(handle).Handle
	testkit.Equal(t, decodeHandle(text), handle)
	for _, damaged := range []string{"", "not hex", text[:len(text)-1], text[:len(text)-2], text + "00"} {
		testkit.Equal(t, decodeHandle(damaged).Secret, [16]byte{})
	}
}
