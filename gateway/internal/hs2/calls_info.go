package hs2

import (
	"context"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

func infoText(text string) *tcli.TGetInfoValue    { return &tcli.TGetInfoValue{StringValue: &text} }
func infoNumber(number int16) *tcli.TGetInfoValue { return &tcli.TGetInfoValue{SmallIntValue: &number} }
func infoBits(bits int32) *tcli.TGetInfoValue     { return &tcli.TGetInfoValue{IntegerBitmask: &bits} }

// anyLength says that a length has no limit. It is in the member of the union that Hive uses for lengths.
var anyLength = &tcli.TGetInfoValue{LenValue: new(int64(0))}

// fixedInfo has the answers to GetInfo that are the same for every session. It claims only what holds on every engine.
// The comments name ODBC's constants. In ODBC a limit of zero means none.
var fixedInfo = map[tcli.TGetInfoType]*tcli.TGetInfoValue{
	tcli.TGetInfoType_CLI_ACCESSIBLE_PROCEDURES:      infoText("N"),
	tcli.TGetInfoType_CLI_ACCESSIBLE_TABLES:          infoText("N"),
	tcli.TGetInfoType_CLI_CATALOG_NAME:               infoText("Y"),
	tcli.TGetInfoType_CLI_COLLATION_SEQ:              infoText("UTF-8"),
	tcli.TGetInfoType_CLI_DATA_SOURCE_READ_ONLY:      infoText("N"),
	tcli.TGetInfoType_CLI_DESCRIBE_PARAMETER:         infoText("N"),
	tcli.TGetInfoType_CLI_IDENTIFIER_QUOTE_CHAR:      infoText("`"),
	tcli.TGetInfoType_CLI_INTEGRITY:                  infoText("N"),
	tcli.TGetInfoType_CLI_ODBC_KEYWORDS:              infoText(""),
	tcli.TGetInfoType_CLI_ORDER_BY_COLUMNS_IN_SELECT: infoText("N"),
	tcli.TGetInfoType_CLI_SEARCH_PATTERN_ESCAPE:      infoText(`\`),
	tcli.TGetInfoType_CLI_SPECIAL_CHARACTERS:         infoText(""),
	tcli.TGetInfoType_CLI_XOPEN_CLI_YEAR:             infoText("1995"),

	tcli.TGetInfoType_CLI_CURSOR_COMMIT_BEHAVIOR: infoNumber(2), // SQL_CB_PRESERVE
	tcli.TGetInfoType_CLI_IDENTIFIER_CASE:        infoNumber(4), // SQL_IC_MIXED
	tcli.TGetInfoType_CLI_NULL_COLLATION:         infoNumber(4), // SQL_NC_END, as in the embedded engine
	tcli.TGetInfoType_CLI_TXN_CAPABLE:            infoNumber(0), // SQL_TC_NONE: the protocol has no call to commit

	tcli.TGetInfoType_CLI_ALTER_TABLE:           infoBits(0),
	tcli.TGetInfoType_CLI_DEFAULT_TXN_ISOLATION: infoBits(0),
	tcli.TGetInfoType_CLI_FETCH_DIRECTION:       infoBits(0x01), // SQL_FD_FETCH_NEXT
	tcli.TGetInfoType_CLI_GETDATA_EXTENSIONS:    infoBits(0x03), // SQL_GD_ANY_COLUMN, SQL_GD_ANY_ORDER
	tcli.TGetInfoType_CLI_OJ_CAPABILITIES:       infoBits(0x7f), // Every SQL_OJ_ bit
	tcli.TGetInfoType_CLI_SCROLL_CONCURRENCY:    infoBits(0x01), // SQL_SCCO_READ_ONLY
	tcli.TGetInfoType_CLI_TXN_ISOLATION_OPTION:  infoBits(0),
	tcli.TGetInfoType_CLI_CURSOR_SENSITIVITY:    {IntegerFlag: new(int32(0))}, // SQL_UNSPECIFIED

	tcli.TGetInfoType_CLI_MAX_COLUMNS_IN_GROUP_BY:   infoNumber(0),
	tcli.TGetInfoType_CLI_MAX_COLUMNS_IN_INDEX:      infoNumber(0),
	tcli.TGetInfoType_CLI_MAX_COLUMNS_IN_ORDER_BY:   infoNumber(0),
	tcli.TGetInfoType_CLI_MAX_COLUMNS_IN_SELECT:     infoNumber(0),
	tcli.TGetInfoType_CLI_MAX_COLUMNS_IN_TABLE:      infoNumber(0),
	tcli.TGetInfoType_CLI_MAX_CONCURRENT_ACTIVITIES: infoNumber(0),
	tcli.TGetInfoType_CLI_MAX_DRIVER_CONNECTIONS:    infoNumber(0),
	tcli.TGetInfoType_CLI_MAX_TABLES_IN_SELECT:      infoNumber(0),

	tcli.TGetInfoType_CLI_MAX_CATALOG_NAME_LEN: anyLength,
	tcli.TGetInfoType_CLI_MAX_COLUMN_NAME_LEN:  anyLength,
	tcli.TGetInfoType_CLI_MAX_CURSOR_NAME_LEN:  anyLength,
	tcli.TGetInfoType_CLI_MAX_IDENTIFIER_LEN:   anyLength,
	tcli.TGetInfoType_CLI_MAX_INDEX_SIZE:       anyLength,
	tcli.TGetInfoType_CLI_MAX_ROW_SIZE:         anyLength,
	tcli.TGetInfoType_CLI_MAX_SCHEMA_NAME_LEN:  anyLength,
	tcli.TGetInfoType_CLI_MAX_STATEMENT_LEN:    anyLength,
	tcli.TGetInfoType_CLI_MAX_TABLE_NAME_LEN:   anyLength,
	tcli.TGetInfoType_CLI_MAX_USER_NAME_LEN:    anyLength,
}

func (c *connection) getInfo(_ context.Context, r *tcli.TGetInfoReq) (apache.TStruct, error) {
	s, err := c.findSession(r.SessionHandle)
	if err != nil {
		return nil, err
	}
	value := fixedInfo[r.InfoType]
	switch r.InfoType {
	case tcli.TGetInfoType_CLI_USER_NAME:
		value = infoText(s.User())
	case tcli.TGetInfoType_CLI_SERVER_NAME, tcli.TGetInfoType_CLI_DATA_SOURCE_NAME, tcli.TGetInfoType_CLI_DBMS_NAME:
		value = infoText(c.server.Config().Product.Name)
	case tcli.TGetInfoType_CLI_DBMS_VER:
		value = infoText(c.server.Config().Product.Version)
	}
	if value == nil {
		return nil, engine.Errorf(engine.Unsupported, "The protocol has no GetInfo type %d", r.InfoType)
	}
	return &tcli.TGetInfoResp{Status: success, InfoValue: value}, nil
}
