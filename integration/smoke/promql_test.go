package smoke

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// exposed has the values of each label of each series name.
type exposed map[string]map[string][]string

// These read as much of PromQL as it takes to find names. Prometheus's own parser would bring its whole module along.
var (
	labelList    = regexp.MustCompile(`\b(by|without|on|ignoring|group_left|group_right)\s*\(([^)]*)\)`)
	labelValues  = regexp.MustCompile(`^label_values\((.*),\s*(\w+)\)$`)
	notASelector = regexp.MustCompile(`\[[^\]]*\]|\b\w+\s*\(|\b(and|or|unless|bool|offset)\b`)
	selector     = regexp.MustCompile(`\b([a-zA-Z_][\w:]*)\s*(?:\{([^}]*)\})?`)
	matcher      = regexp.MustCompile(`(\w+)\s*(=~|!~|!=|=)\s*"([^"]*)"`)
	shownLabel   = regexp.MustCompile(`\{\{\s*(?:\$labels\.)?(\w+)`)
)

// check reports the metrics, labels and label values that a query, or the text shown for it, names in vain.
func (e exposed) check(query, shown string) error {
	var problems []error
	var named, groups, available []string
	if match := labelValues.FindStringSubmatch(query); match != nil {
		query, named = match[1], match[2:]
	}
	for _, list := range labelList.FindAllStringSubmatch(query, -1) {
		labels := strings.Fields(strings.ReplaceAll(list[2], ",", " "))
		named = append(named, labels...)
		if list[1] == "by" {
			groups = append(groups, labels...)
		}
	}
	onlySelectors := notASelector.ReplaceAllString(labelList.ReplaceAllString(query, ""), " ")
	selectors := selector.FindAllStringSubmatch(onlySelectors, -1)
	if selectors == nil {
		return fmt.Errorf("no metric is named in %q", query)
	}
	for _, s := range selectors {
		labels, exists := e[s[1]]
		if !exists {
			problems = append(problems, fmt.Errorf("no metric %s", s[1]))
		}
		for label := range labels {
			available = append(available, label)
		}
		for _, m := range matcher.FindAllStringSubmatch(s[2], -1) {
			known, has := labels[m[1]]
			isLiteral := !strings.Contains(m[2], "~")
			switch {
			case !has:
				problems = append(problems, fmt.Errorf("no label %s on %s", m[1], s[1]))
			case isLiteral && !slices.Contains(known, m[3]):
				problems = append(problems, fmt.Errorf("no value %s of %s on %s", m[3], m[1], s[1]))
			}
		}
	}
	for _, match := range shownLabel.FindAllStringSubmatch(shown, -1) {
		named = append(named, match[1])
		if groups != nil && !slices.Contains(groups, match[1]) {
			problems = append(problems, fmt.Errorf("no label %s after the grouping", match[1]))
		}
	}
	for _, label := range named {
		if !slices.Contains(available, label) {
			problems = append(problems, fmt.Errorf("no label %s", label))
		}
	}
	return errors.Join(problems...)
}

func TestAMisspeltNameInAQueryIsFound(t *testing.T) {
	t.Parallel()
	e := exposed{"calls_total": {"method": {"Fetch"}, "outcome": {"ok"}}, "sessions": {"job": nil}}
	testkit.Must(t, e.check(`sum by (method) (rate(calls_total{outcome="ok"}[5m])) > 1e3 and on (job) `+
		`sessions{job=~"$job"}`, "{{ $labels.method }}"))
	for _, c := range [][3]string{
		{"sessions / rate(call_total[5m])", "", "no metric call_total"},
		{`calls_total{outcom="ok"}`, "", "no label outcom on calls_total"},
		{`calls_total / sessions{outcome="ok"}`, "", "no label outcome on sessions"},
		{`calls_total{outcome="okay"}`, "", "no value okay"},
		{"sum by (method, outcom) (calls_total)", "", "no label outcom"},
		{"calls_total", "{{metod}}", "no label metod"},
		{"calls_total", "{{ $labels.metod }}", "no label metod"},
		{"sum by (method) (calls_total)", "{{outcome}}", "after the grouping"},
		{"label_values(sessions, jobs)", "", "no label jobs"},
		{"", "", "no metric is named"},
	} {
		testkit.Fails(t, e.check(c[0], c[1]), c[2])
	}
}
