package admin

import (
	"maps"
	"slices"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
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
