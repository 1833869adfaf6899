//go:build unix

package manual

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/weir/weir/internal/config"
)

func checkJSON(text string) error { return json.Unmarshal([]byte(text), new(any)) }

func checkCSV(text string) error {
	_, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	return err
}

var (
	othersYAML = regexp.MustCompile(`(?m)^(scrape_configs|resources|apiVersion):`) // Prometheus, kustomize and Kubernetes
	pathLike   = regexp.MustCompile(`[\w./-]+`)
)

func (c *checkout) checkYAML(p *page, text string) error {
	if othersYAML.MatchString(text) {
		err := yaml.Unmarshal([]byte(text), new(any))
		for _, word := range pathLike.FindAllString(text, -1) {
			err = errors.Join(err, c.checkPath(p, word))
		}
		return err
	}
	keys, err := config.ReadYAML([]byte(text))
	if err != nil {
		return err
	}
	_, warnings, err := config.Parse(keys)
	return strictly(warnings, err)
}

// strictly takes warnings for errors, since a misspelt key may only be one that has no effect.
func strictly(warnings []string, err error) error {
	for _, warning := range warnings {
		err = errors.Join(err, errors.New(warning))
	}
	return err
}

var lowerCaseOrQuoted = regexp.MustCompile(`'[^']*'|\b[a-z_]+\b\(?`)

func (c *checkout) checkSQL(p *page, text string) error {
	if p.path == "docs/postgres.md" {
		for _, word := range lowerCaseOrQuoted.FindAllString(text, -1) {
			if !strings.ContainsAny(word, "'(") && !regexp.MustCompile(`'`+word+`'|\b`+word+` (text|integer|bigint|timestamptz)\b`).MatchString(c.source["connector/postgres"]) {
				return fmt.Errorf("the connector has no table or column %s", word)
			}
		}
		return nil
	}
	if err := c.programs(); err != nil {
		return err
	}
	// The whole script is planned first. With --check and no snapshot, no job then starts.
	output, err := exec.Command(filepath.Join(c.scratch, "weir"), "sql", "--check", "-e", text).CombinedOutput()
	if err != nil && !strings.Contains(string(output), "no snapshot to check") {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}
