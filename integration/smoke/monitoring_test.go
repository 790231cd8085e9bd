package smoke

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"go.yaml.in/yaml/v3"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// fullScrape returns the metrics of a server with each part that has metrics of its own. Neither its backend nor its
// ZooKeeper works.
func fullScrape(t *testing.T) string {
	kafka := kafkatest.StartFake(t)
	broken := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(broken.Close)
	kafka.CreateTopic(t, "events", 1)
	kafka.Produce(t, "events", "one")
	configuration := fmt.Sprintf(`
default_engine: local
engines: {local: {type: duckdb}, remote: {type: flink, backends: [%q]}}
audit: {file: %q}
zookeeper: {servers: [%q]}`, broken.URL, filepath.Join(t.TempDir(), "audit.log"), broken.Listener.Addr())
	s := harness.ServeYAML(t, configuration, "--kafka", kafka.Broker)
	testkit.Contains(t, s.SQL("SELECT value FROM kafka.events LIMIT 1"), "one")
	s.SQL("CREATE MATERIALIZED VIEW counted AS SELECT count(*) AS n FROM kafka.events")
	testkit.Eventually(t, "the view has been updated", func() bool {
		_, text := testkit.Get(t, s.AdminURL+"/metrics")
		return strings.Contains(text, "tailgate_view_last_update_timestamp_seconds")
	})
	// A call that fails has a series of its own.
	testkit.Contains(t, s.Answer(harness.FileLogin("ada"), map[string]string{"tailgate.engine": "nope"}), "nope")
	_, text := testkit.Get(t, s.AdminURL+"/metrics")
	return text
}

var sampleLine = regexp.MustCompile(`(?m)^(\w+)(?:\{(.*)\})? \S+$`)

// seriesOf reads a scrape, and adds what Prometheus does: the series up, and the labels of the target.
func seriesOf(scrape string) exposed {
	e := exposed{}
	for _, sample := range sampleLine.FindAllStringSubmatch(scrape+"up 1\n", -1) {
		if e[sample[1]] == nil {
			e[sample[1]] = map[string][]string{"job": nil, "instance": nil}
		}
		for _, label := range matcher.FindAllStringSubmatch(sample[2], -1) {
			e[sample[1]][label[1]] = append(e[sample[1]][label[1]], label[3])
		}
	}
	return e
}

func readMonitoringFile(t *testing.T, name string, decode func([]byte, any) error, into any) {
	text, err := os.ReadFile(harness.Path(t, "packaging/monitoring/"+name))
	testkit.Must(t, err)
	testkit.Must(t, decode(text, into))
}

type dashboardPanel struct {
	Title, Type string
	Datasource  struct{ UID string }
	Targets     []struct{ Expr, LegendFormat string }
	// Panels are those of a collapsed row.
	Panels []dashboardPanel
}

func TestMonitoring(t *testing.T) {
	t.Parallel()
	scrape := fullScrape(t)
	series := seriesOf(scrape)
	expectNames := func(t *testing.T, where, query, shown string) {
		t.Helper()
		if err := series.check(query, shown); err != nil {
			t.Errorf("%s: %v", where, err)
		}
	}

	t.Run("Conventions", func(t *testing.T) {
		problems, err := promlint.New(strings.NewReader(scrape)).Lint()
		testkit.Must(t, err)
		testkit.Equal(t, problems, nil)
	})

	t.Run("Dashboard", func(t *testing.T) {
		var dashboard struct {
			Templating struct {
				List []struct{ Name, Type, Query string }
			}
			Panels []dashboardPanel
		}
		readMonitoringFile(t, "dashboard.json", json.Unmarshal, &dashboard)
		for _, variable := range dashboard.Templating.List {
			if variable.Type == "query" {
				expectNames(t, variable.Name, variable.Query, "")
			}
		}
		testkit.Equal(t, len(dashboard.Panels) > 0, true)
		for panels := dashboard.Panels; len(panels) > 0; panels = append(panels[1:], panels[0].Panels...) {
			panel := panels[0]
			if panel.Type != "row" && (panel.Datasource.UID != "${datasource}" || len(panel.Targets) == 0) {
				t.Errorf("%s: want a query of the chosen data source", panel.Title)
			}
			for _, target := range panel.Targets {
				expectNames(t, panel.Title, target.Expr, target.LegendFormat)
			}
		}
	})

	t.Run("Alerts", func(t *testing.T) {
		var alerts struct {
			Groups []struct {
				Rules []struct {
					Alert, Expr string
					Annotations struct{ Summary string }
				}
			}
		}
		readMonitoringFile(t, "alerts.yaml", yaml.Unmarshal, &alerts)
		testkit.Equal(t, len(alerts.Groups) > 0, true)
		for _, group := range alerts.Groups {
			testkit.Equal(t, len(group.Rules) > 0, true)
			for _, rule := range group.Rules {
				testkit.Equal(t, rule.Annotations.Summary != "", true)
				expectNames(t, rule.Alert, rule.Expr, rule.Annotations.Summary)
			}
		}
	})
}
