package column

import "github.com/tailgate-sql/tailgate/internal/types/sqltype"

// These are package sqltype's names, for the callers that do not import it yet.
type (
	// Kind is sqltype.Kind.
	Kind = sqltype.Kind
	// Type is sqltype.Type.
	Type = sqltype.Type
	// Field is sqltype.Field.
	Field = sqltype.Field
)

// The kinds of package sqltype.
const (
	Boolean        = sqltype.Boolean
	TinyInt        = sqltype.TinyInt
	SmallInt       = sqltype.SmallInt
	Int            = sqltype.Int
	BigInt         = sqltype.BigInt
	Float          = sqltype.Float
	Double         = sqltype.Double
	Decimal        = sqltype.Decimal
	Date           = sqltype.Date
	Time           = sqltype.Time
	Timestamp      = sqltype.Timestamp
	TimestampNanos = sqltype.TimestampNanos
	TimestampZoned = sqltype.TimestampZoned
	String         = sqltype.String
	Bytes          = sqltype.Bytes
	List           = sqltype.List
	Map            = sqltype.Map
	Struct         = sqltype.Struct
)
