package sparksql_test

import (
	"context"
	"encoding/hex"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb"
	"github.com/tailgate-sql/tailgate/internal/flow/eof"
	"github.com/tailgate-sql/tailgate/internal/testing/enginekit"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/internal/types/hivetype"
	"github.com/tailgate-sql/tailgate/internal/types/valuetext"
)

// TestAnswers compares with the answers of Spark 4.1.2 in testdata, whose format the package's comment describes.
// Each file has a session of its own. A line without => is a statement that must succeed.
func TestAnswers(t *testing.T) {
	e := startEngine(t)
	checkFile(t, e, "testdata/setup.sql")
	files, err := filepath.Glob("testdata/*.txt")
	testkit.Must(t, err)
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			t.Parallel()
			checkFile(t, e, file)
		})
	}
}

func startEngine(t *testing.T) engine.Engine {
	starter, err := duckdb.Factory(engine.Spec{
		Name: "local", StateDir: t.TempDir(), FilesDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler),
		Decode: func(any) error { return nil },
	})
	testkit.Must(t, err)
	e, err := starter(t.Context())
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, e.Close(context.Background())) })
	return e
}

var startsStatement = regexp.MustCompile(
	`^\(*(SELECT|WITH|VALUES|FROM|TABLE|INSERT|UPDATE|DELETE|MERGE|CREATE|ALTER|DROP|SET|USE|EXPLAIN|DESCRIBE) `)

func checkFile(t *testing.T, e engine.Engine, file string) {
	text, err := os.ReadFile(file)
	testkit.Must(t, err)
	user := enginekit.Open(t, e, engine.SessionInfo{User: "spark"})
	for i, line := range strings.Split(string(text), "\n") {
		if line == "" || strings.HasPrefix(line, "--") {
			continue
		}
		question, want, hasAnswer := strings.Cut(line, " => ")
		got, err := answer(t.Context(), user, question)
		refusal, wantsRefusal := strings.CutPrefix(want, "refused: ")
		switch {
		case err == nil && (!hasAnswer || normalized(got) == normalized(want)):
		case err != nil && strings.HasPrefix(want, "error:"):
		case err != nil && wantsRefusal && strings.Contains(err.Error(), refusal):
		case err != nil:
			t.Errorf("%s:%d: %s\nfails: %.300s", file, i+1, line, err)
		default:
			t.Errorf("%s:%d: %s\ngives: %s", file, i+1, line, got)
		}
	}
}

// answer returns "rows :: types" for a statement or an expression. A nested type is whole only for an expression.
func answer(ctx context.Context, user *enginekit.User, question string) (string, error) {
	if startsStatement.MatchString(question) {
		rows, types, err := run(ctx, user, question)
		var spelled []string
		for _, row := range rows {
			spelled = append(spelled, strings.Join(row, " | "))
		}
		return strings.Join(spelled, "; ") + " :: " + strings.Join(types, " | "), err
	}
	rows, types, err := run(ctx, user, "SELECT "+question+", typeof("+question+")")
	if err != nil || len(rows) != 1 {
		return "not one row", err
	}
	value, inferred := rows[0][0], rows[0][1]
	// A client gets both kinds of timestamp as one type, and an interval as a string.
	sent, _, _ := strings.Cut(inferred, "<")
	if types[0] != strings.TrimSuffix(sent, "_ntz") && sent != "void" && !strings.HasPrefix(sent, "interval") {
		inferred += ", sent as " + types[0]
	}
	return value + " :: " + inferred, nil
}

func run(ctx context.Context, user *enginekit.User, sql string) (rows [][]string, types []string, _ error) {
	request := user.Request(sql)
	request.Dialect, request.SparkAnswers = engine.HiveDialect, true
	result, err := user.Execute(ctx, request)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = result.Close(ctx) }()
	if result.Info().Schema == nil {
		return nil, nil, nil
	}
	for _, field := range result.Info().Schema.Fields() {
		name, _, _ := strings.Cut(strings.ToLower(hivetype.OfField(field)), "<")
		types = append(types, name)
	}
	for {
		batch, err := result.Next(ctx)
		if eof.Is(err) {
			return rows, types, nil
		}
		if err != nil {
			return nil, nil, err
		}
		cells, err := valuetext.Rows([]arrow.RecordBatch{batch.Rows}, 0, valuetext.MaxRowBytes)
		batch.Rows.Release()
		if err != nil {
			return nil, nil, err
		}
		for _, row := range cells {
			rows = append(rows, asText(row, types))
		}
	}
}

func asText(cells []*string, types []string) (texts []string) {
	for i, cell := range cells {
		switch {
		case cell == nil:
			texts = append(texts, "NULL")
		case types[i] == "binary":
			texts = append(texts, bytesAsText(*cell))
		default:
			texts = append(texts, *cell)
		}
	}
	return texts
}

// bytesAsText keeps what is UTF-8, and writes any other byte as \xff.
func bytesAsText(hexadecimal string) (text string) {
	bytes, _ := hex.DecodeString(strings.TrimPrefix(hexadecimal, `\x`))
	for len(bytes) > 0 {
		r, size := utf8.DecodeRune(bytes)
		if r == utf8.RuneError && size == 1 {
			text += fmt.Sprintf(`\x%02x`, bytes[0])
		} else {
			text += string(r)
		}
		bytes = bytes[size:]
	}
	return text
}

var intervalsAsStrings = strings.NewReplacer("interval_day_time", "string", "interval_year_month", "string")

// normalized spells the floats and the doubles of an answer in one way. It keeps 13 digits, since the last ones
// depend on the order of a sum and on the machine.
func normalized(answer string) string {
	end := strings.LastIndex(answer, " :: ")
	if end < 0 {
		return answer
	}
	types := strings.Split(answer[end+len(" :: "):], " | ")
	rows := strings.Split(answer[:end], "; ")
	for i, row := range rows {
		cells := strings.Split(row, " | ")
		for j, cell := range cells[:min(len(cells), len(types))] {
			if value, err := strconv.ParseFloat(cell, 64); err == nil && (types[j] == "double" || types[j] == "float") {
				cells[j] = strconv.FormatFloat(value, 'g', 13, 64)
			}
		}
		rows[i] = strings.Join(cells, " | ")
	}
	return strings.Join(rows, "; ") + intervalsAsStrings.Replace(answer[end:])
}
