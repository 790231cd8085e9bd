package session

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/flow/eof"
	"github.com/tailgate-sql/tailgate/internal/security/redact"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// withoutSecrets masks the passwords in an engine's error, which may quote a statement or a setting.
func (s *Session) withoutSecrets(err error) error {
	if err == nil || eof.Is(err) {
		return err
	}
	masked := s.secrets.Text(err.Error())
	if masked == err.Error() {
		return err
	}
	var clean engine.Error
	if failure, known := errors.AsType[*engine.Error](err); known {
		clean = *failure
	}
	clean.Message = masked
	return &clean
}

// maskIfListing masks the rows of a statement that can show settings or a table's options.
// Other results are data, and stay as they are.
func maskIfListing(j *job) {
	// The statement's own tokens end at a comment that is not UTF-8, but an engine may read past that.
	first := sqltext.FirstToken(j.statement.Text())
	if !first.Is("SET") && !parsed.KindOf(first).IsListing() {
		return
	}
	head := j.statement.Head()
	showsKeys := head.Accept("SHOW") && head.Peek().IsAny("SESSION", "TBLPROPERTIES", "CONF")
	unmasked := j.execute
	j.execute = func(ctx context.Context, backend engine.Session, o *Operation) (engine.Result, error) {
		result, err := unmasked(ctx, backend, o)
		if err != nil {
			return nil, err
		}
		return &maskedResult{Result: result, hasKeys: first.Is("SET") || showsKeys}, nil
	}
}

// maskedResult masks the secrets in each column of text.
type maskedResult struct {
	engine.Result
	// hasKeys means that a row is a key and its values, in columns or as key=value.
	hasKeys bool
}

func (m *maskedResult) Next(ctx context.Context) (engine.Batch, error) {
	batch, err := m.Result.Next(ctx)
	if err != nil || batch.Rows.NumCols() == 0 {
		return batch, err
	}
	rows := batch.Rows
	defer rows.Release()
	columns := slices.Clone(rows.Columns())
	var keys *array.String
	if m.hasKeys {
		keys, _ = columns[0].(*array.String)
	}
	for c, column := range columns {
		if values, isText := column.(*array.String); isText {
			columns[c] = maskColumn(values, keys)
			defer columns[c].Release()
		}
	}
	batch.Rows = array.NewRecordBatch(rows.Schema(), columns, rows.NumRows())
	return batch, nil
}

// maskColumn returns a masked copy of values.
// keys is the column with each row's key, which may be values itself, or nil.
func maskColumn(values, keys *array.String) arrow.Array {
	masked := array.NewStringBuilder(memory.DefaultAllocator)
	defer masked.Release()
	for i := range values.Len() {
		key, isPair := "", false
		if keys != nil {
			key, _, isPair = strings.Cut(keys.Value(i), "=")
		}
		switch {
		case values.IsNull(i):
			masked.AppendNull()
		case !redact.IsKey(key):
			masked.Append(redact.Text(values.Value(i)))
		case values != keys:
			masked.Append(redact.Mask)
		case isPair:
			masked.Append(key + "=" + redact.Mask)
		default:
			masked.Append(key)
		}
	}
	return masked.NewArray()
}
