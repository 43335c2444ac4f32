package engine

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"

	"github.com/winnowdb/winnow/bench/answer"
)

// Control characters that benchmark data does not contain.
const (
	psqlNull   = "\x1d"
	psqlRecord = "\x1e"
	psqlField  = "\x1f"
)

func (c *Client) queryByPsql(ctx context.Context, sql string) (*answer.Result, error) {
	if _, err := c.Conn(ctx); err != nil {
		return nil, err
	}
	args := []string{
		"--no-psqlrc", "--no-password", "--quiet", "--no-align", "--set=ON_ERROR_STOP=1", "--pset=footer=off",
		"--pset=null=" + psqlNull, "--record-separator=" + psqlRecord, "--field-separator=" + psqlField,
		"--dbname=" + c.config.URL,
	}
	for _, setup := range c.config.Setup {
		args = append(args, "--command="+setup)
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "psql", append(args, "--command="+sql)...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		c.disconnect() // Our own session cannot tell whether the server is still sound.
		return nil, fmt.Errorf("psql: %w: %s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return parsePsql(string(output))
}

func parsePsql(output string) (*answer.Result, error) {
	records := strings.Split(strings.TrimSuffix(output, "\n"), psqlRecord)
	result := &answer.Result{}
	for name := range strings.SplitSeq(records[0], psqlField) {
		result.Columns = append(result.Columns, answer.Column{Name: name})
	}
	for _, record := range records[1:] {
		row := strings.Split(strings.ReplaceAll(record, psqlNull, answer.Null), psqlField)
		if len(row) != len(result.Columns) {
			return nil, fmt.Errorf("psql printed %q under %d columns", record, len(result.Columns))
		}
		result.Rows = append(result.Rows, row)
	}
	return result, nil
}
