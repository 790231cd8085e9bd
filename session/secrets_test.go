package session

import (
	"context"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/security/redact"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/internal/types/arrowrows"
)

func TestAListingIsMaskedAfterACommentThatIsNotUTF8(t *testing.T) {
	for _, sql := range []string{"SET", "SHOW CREATE TABLE t", "DESCRIBE t", "DESC t", "EXPLAIN SELECT 1"} {
		t.Run(sql, func(t *testing.T) {
			j := &job{statement: parsed.New("/* caf\xe9 */ " + sql)}
			j.execute = func(context.Context, engine.Session, *Operation) (engine.Result, error) {
				return engine.NewResult(arrowrows.Build(arrowrows.Strings("line"), [][]any{{"password=sesame"}})), nil
			}
			maskIfListing(j)
			result, err := j.execute(t.Context(), nil, nil)
			testkit.Must(t, err)
			batch, err := result.Next(t.Context())
			testkit.Must(t, err)
			defer batch.Rows.Release()
			testkit.Equal(t, batch.Rows.Column(0).ValueStr(0), "password="+redact.Mask)
		})
	}
}
