package manual

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
)

// The pages use these addresses. A test swaps them for its own.
const (
	documentedServer = "127.0.0.1:10009"
	documentedBroker = "localhost:9092"
)

var (
	// serveLine matches a line that starts the server, and captures its flags.
	serveLine = regexp.MustCompile(`(?m)^(?:go run \./cmd/)?tailgate serve\b([^#\n]*)`)
	// fileComment matches a first line that names the block's file, and captures that name.
	fileComment = regexp.MustCompile(`^# (\S+\.yaml)\n`)
	// backendAddress matches the address of a backend that the reader runs.
	backendAddress = regexp.MustCompile(`localhost:\d+`)
	// prompt starts each command of a console block.
	prompt = regexp.MustCompile(`(?m)^\$ `)
	// slowNotice is logged for any statement that takes long, as one may on a busy machine.
	slowNotice = regexp.MustCompile(`Query \S+ is running\.\n`)
)

func TestExamplesPrintWhatThePagesShow(t *testing.T) {
	t.Parallel()
	var pagesWithOutput []string
	for _, p := range readManual(t) {
		if slices.ContainsFunc(p.blocks, isSQLWithOutput) {
			pagesWithOutput = append(pagesWithOutput, p.name)
		}
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			follower := &reader{t: t, directory: t.TempDir()}
			for _, b := range p.blocks {
				follower.follow(b)
			}
		})
	}
	for _, name := range []string{"README.md", "docs/start/tutorial.md"} {
		if !slices.Contains(pagesWithOutput, name) {
			t.Errorf("found no SQL with its output in %s", name)
		}
	}
}

func isSQLWithOutput(b block) bool {
	return b.language == "sql" && b.output != "" && !b.notRun
}

// reader follows one page from top to bottom, as a person would. It starts a broker and a server when it first needs
// them.
type reader struct {
	t *testing.T
	// directory is the working directory of the server and of every command.
	directory string
	broker    *kafkatest.Cluster
	server    *harness.Server
}

// follow does what one block tells the reader to do.
func (r *reader) follow(b block) {
	if b.notRun {
		return
	}
	switch b.language {
	case "yaml":
		r.saveConfiguration(b.text)
	case "sh":
		if match := serveLine.FindStringSubmatch(b.text); match != nil {
			r.serve(match[1])
		}
	case "sql":
		harness.WriteFile(r.t, r.directory, "example.sql", r.withRealAddresses(b.text))
		r.expect(b.position, "tailgate sql -f example.sql", b.output)
	case "console":
		r.runTranscript(b)
	}
}

// saveConfiguration writes a YAML block that names its file. Its backends get an address that the test holds and does
// not serve, so that the server reaches nothing else on this machine.
func (r *reader) saveConfiguration(yaml string) {
	match := fileComment.FindStringSubmatch(yaml)
	if match == nil {
		return
	}
	yaml = backendAddress.ReplaceAllString(r.withRealAddresses(yaml), harness.FreeAddress(r.t))
	harness.WriteFile(r.t, r.directory, match[1], yaml)
}

// serve replaces the server with one that has these flags.
func (r *reader) serve(flags string) {
	if r.server != nil {
		r.server.Kill()
	}
	command := harness.Tailgate(r.t, harness.ServeArguments(strings.Fields(r.withRealAddresses(flags))...)...)
	command.Dir = r.directory
	r.server = harness.ServeCommand(r.t, command)
}

// runningServer returns the server. If the page has not started one, it starts the tutorial's.
func (r *reader) runningServer() *harness.Server {
	if r.server == nil {
		r.serve("--kafka " + documentedBroker)
	}
	return r.server
}

// withRealAddresses points a text at the test's own broker and server.
func (r *reader) withRealAddresses(text string) string {
	if strings.Contains(text, documentedBroker) {
		if r.broker == nil {
			// Like a real broker, it gives a new topic one partition.
			r.broker = kafkatest.StartFake(r.t, kfake.DefaultNumPartitions(1))
		}
		text = strings.ReplaceAll(text, documentedBroker, r.broker.Broker)
	}
	if strings.Contains(text, documentedServer) {
		text = strings.ReplaceAll(text, documentedServer, r.runningServer().Address)
	}
	return text
}

// runTranscript runs each command of a console block. The lines under a command are its output.
func (r *reader) runTranscript(b block) {
	steps := prompt.Split(b.text, -1)
	if steps[0] != "" {
		r.t.Fatalf("%s: a console block must start with a command after `$ `", b.position)
	}
	for _, step := range steps[1:] {
		line, output, _ := strings.Cut(step, "\n")
		r.expect(b.position, line, output)
	}
}

// expect runs a line in a shell, and compares what it prints with what the page shows.
func (r *reader) expect(position, line, shown string) {
	// Without a URL, the client would go to the documented address.
	line = strings.ReplaceAll(line, "tailgate sql -", "tailgate sql "+documentedServer+" -")
	script := `tailgate() { "$BINARY" "$@"; }; ` + r.withRealAddresses(line)
	shell := harness.Command(r.t, "sh", "-c", script)
	shell.Dir = r.directory
	harness.WithEnv(shell, "BINARY="+harness.Binary(r.t), "TAILGATE_ADMIN_URL="+r.runningServer().AdminURL)
	_, printed := harness.Finish(r.t, shell)
	printed = slowNotice.ReplaceAllString(printed, "")
	printed = strings.ReplaceAll(printed, r.server.Address, documentedServer)
	if tablesFirst(printed) != tablesFirst(shown) {
		r.t.Errorf("%s: %s\nprints:\n%s\nbut the page shows:\n%s", position, line, printed, shown)
	}
}

// tablesFirst moves the lines of tables ahead of all other lines. The client prints a statement's log as it arrives,
// which may be before, between or after the rows.
func tablesFirst(output string) string {
	var tables, others strings.Builder
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, "+") || strings.HasPrefix(line, "|") {
			tables.WriteString(line)
		} else {
			others.WriteString(line)
		}
	}
	return tables.String() + others.String()
}
