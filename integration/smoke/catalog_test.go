package smoke

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

func TestCatalogCalls(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.StartFake(t)
	cluster.CreateTopic(t, "events", 1)
	s := harness.Serve(t, "--kafka", cluster.Broker)
	s.SQL(`CREATE TABLE my_parent (b INT, a INT, PRIMARY KEY (b, a)); CREATE TABLE myxparent (odd UHUGEINT);
		CREATE TABLE child (b INT, a INT, price DECIMAL(9,2) NOT NULL, tags MAP(STRING, INT[]),
			FOREIGN KEY (b, a) REFERENCES my_parent (b, a));
		CREATE VIEW v AS FROM kafka.events;` + cluster.DDL("orders", "events", "id BIGINT"))

	ctx := t.Context()
	conn, err := thrift.Dial(ctx, thrift.Endpoint{Address: s.Address})
	testkit.Must(t, err)
	defer func() { _ = conn.Close() }()
	rpc := tcli.NewTCLIServiceClient(conn)
	opened, err := rpc.OpenSession(ctx, &tcli.TOpenSessionReq{
		ClientProtocol: 9, Configuration: map[string]string{"tailgate.result.max_rows": "1"},
	})
	testkit.Must(t, err)
	session := opened.SessionHandle

	// pick wants a result of that width, and gives the chosen columns with "|" between them.
	pick := func(width int, chosen ...int) func(harness.CatalogReply, error) string {
		return func(reply harness.CatalogReply, err error) string {
			testkit.Must(t, err)
			page := harness.FetchCatalog(t, rpc, reply)
			testkit.Equal(t, len(page.Columns), width)
			var columns []string
			for _, i := range chosen {
				for _, variant := range reflect.ValueOf(*page.Columns[i]).Fields() {
					if !variant.IsNil() {
						columns = append(columns, strings.Trim(fmt.Sprint(variant.Elem().FieldByName("Values")), "[]"))
					}
				}
			}
			return strings.Join(columns, "|")
		}
	}
	got := pick(1, 0)(rpc.GetCatalogs(ctx, &tcli.TGetCatalogsReq{SessionHandle: session}))
	testkit.Equal(t, got, "tailgate")
	got = pick(2, 0)(rpc.GetSchemas(ctx, &tcli.TGetSchemasReq{SessionHandle: session, SchemaName: new(".*")}))
	testkit.Equal(t, got, "default demo kafka kafka_info kafka_snapshot")
	got = pick(1, 0)(rpc.GetTableTypes(ctx, &tcli.TGetTableTypesReq{SessionHandle: session}))
	testkit.Equal(t, got, "TABLE VIEW")
	got = pick(10, 2, 3)(rpc.GetTables(ctx, &tcli.TGetTablesReq{SessionHandle: session}))
	testkit.Equal(t, got, "child my_parent myxparent orders ticks events consumer_groups partitions topics events v|"+
		strings.Repeat("TABLE ", 10)+"VIEW")
	got = pick(10, 2)(rpc.GetTables(ctx, &tcli.TGetTablesReq{SessionHandle: session, TableName: new(`MY\_%`)}))
	testkit.Equal(t, got, "my_parent")
	got = pick(10, 2)(rpc.GetTables(ctx, &tcli.TGetTablesReq{SessionHandle: session, TableTypes: []string{"VIEW"}}))
	testkit.Equal(t, got, "v")
	got = pick(25, 3, 4, 5, 6, 8, 16, 17)(rpc.GetColumns(ctx, &tcli.TGetColumnsReq{
		SessionHandle: session, TableName: new("child"), ColumnName: new("__%"),
	}))
	testkit.Equal(t, got, "price tags|3 2000|DECIMAL(9,2) MAP<STRING,ARRAY<INT>>|9 0|2 0|3 4|NO YES")
	got = pick(25, 2, 3, 5)(rpc.GetColumns(ctx, &tcli.TGetColumnsReq{SessionHandle: session, ColumnName: new("%d")}))
	testkit.Equal(t, got, "myxparent orders ticks consumer_groups consumer_groups consumer_groups|"+
		"odd id id group_id consumer_id client_id|STRING BIGINT BIGINT STRING STRING STRING")
	got = pick(6, 2, 4)(rpc.GetFunctions(ctx, &tcli.TGetFunctionsReq{SessionHandle: session, FunctionName: "read_csv"}))
	testkit.Equal(t, got, "read_csv|2")
	got = pick(18, 0)(rpc.GetTypeInfo(ctx, &tcli.TGetTypeInfoReq{SessionHandle: session}))
	testkit.Contains(t, got, "BIGINT", "TIMESTAMP")
	got = pick(6, 3, 4)(rpc.GetPrimaryKeys(ctx, &tcli.TGetPrimaryKeysReq{
		SessionHandle: session, TableName: new("my_parent"),
	}))
	testkit.Equal(t, got, "a b|2 1")
	got = pick(14, 2, 3, 6, 8)(rpc.GetCrossReference(ctx, &tcli.TGetCrossReferenceReq{
		SessionHandle: session, ParentTableName: new("my_parent"),
	}))
	testkit.Equal(t, got, "my_parent my_parent|b a|child child|1 2")
}
