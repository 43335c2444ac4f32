package logictest

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/optimizer/rules"
	"github.com/winnowdb/winnow/server/servertest"
	stored "github.com/winnowdb/winnow/storage/table"
)

// Mode is a way to run scripts that must not change their answers.
type Mode struct {
	Name     string
	server   servertest.Options
	settings map[string]string
	prepared bool
	copies   bool
}

// Modes lists the modes, the default first.
var Modes = []Mode{
	{Name: "default"},
	{Name: "optional-rules-off", settings: map[string]string{"winnow.disabled_rules": optionalRules()}},
	{Name: "all-rules-on", settings: map[string]string{"winnow.enabled_rules": rules.InCategory(rules.OffByDefault).String()}},
	{Name: "merge-and-index-joins", server: servertest.Options{BatchRows: 5}, settings: map[string]string{"winnow.disabled_rules": "hash_join"}},
	{Name: "second-parser", server: servertest.Options{FullParserOnly: true}},
	{Name: "tiny-batches", server: servertest.Options{BatchRows: 3, Storage: stored.Options{SegmentRows: 4}}, settings: map[string]string{"winnow.threads": "4"}},
	{Name: "forced-spilling", server: servertest.Options{BatchRows: 64, SpillBytes: 1}, settings: map[string]string{"winnow.threads": "3"}},
	{Name: "prepared-binary", prepared: true},
	{Name: "parquet-copies", copies: true},
}

// largeMark is the line by which a script says that its tables have many thousands of rows.
const largeMark = "# Large tables."

// For returns the mode with sizes that suit a script: what is tiny for large tables is some hundred times more.
func (m Mode) For(script *Script) Mode {
	if slices.Contains(script.lines, largeMark) {
		m.server.BatchRows = min(m.server.BatchRows*111, 1000)
		m.server.Storage.SegmentRows *= 1000
		m.server.SpillBytes <<= 20
	}
	return m
}

func optionalRules() string {
	var names []string
	for _, rule := range rules.All() {
		if rule.Optional() {
			names = append(names, rule.Name)
		}
	}
	return strings.Join(names, ",")
}

// Start runs a new server with the Parquet files of dir, if any, as its tables, and connects to it.
// The caller closes the client, and then stops the server.
func (m Mode) Start(ctx context.Context, dir string) (_ *servertest.Server, _ *Client, err error) {
	if dir != "" {
		m.server.Paths = []string{dir}
	}
	var tables *copies
	if m.copies {
		tables = &copies{}
		if tables.dir, err = os.MkdirTemp("", "winnow-copies"); err != nil {
			return nil, nil, err
		}
		m.server.AllowPaths = []string{tables.dir}
	}
	server, err := servertest.Start(m.server)
	if err != nil {
		return nil, nil, err
	}
	client, err := Connect(ctx, server.URL(), m.settings)
	if err != nil {
		server.Stop()
		return nil, nil, err
	}
	client.Prepared, client.copies = m.prepared, tables
	return server, client, nil
}
