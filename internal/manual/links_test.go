//go:build unix

package manual

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	link        = regexp.MustCompile(`\]\(([^):]*)\)`) // one with a colon leads elsewhere
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func (c *checkout) checkLinks(p *page) error {
	var errs []error
	for _, line := range p.prose {
		for _, m := range link.FindAllStringSubmatch(span.ReplaceAllString(line.text, ""), -1) {
			if !c.resolves(p, m[1]) {
				errs = append(errs, line.errorf("the link to %s leads nowhere", m[1]))
			}
		}
	}
	return errors.Join(errs...)
}

func (c *checkout) resolves(from *page, target string) bool {
	name, anchor, _ := strings.Cut(target, "#")
	to := from
	if name != "" {
		if name = path.Join(path.Dir(from.path), name); anchor == "" {
			return c.has(name)
		}
		text, err := os.ReadFile(filepath.Join(c.root, name))
		if err != nil {
			return false
		}
		to = parsePage(name, string(text))
	}
	return slices.ContainsFunc(to.headings, func(h string) bool {
		return anchor == strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(h), ""), " ", "-")
	})
}

func (c *checkout) checkListed(p *page) error {
	listed := func(line piece) bool {
		return strings.HasPrefix(line.text, "|") && strings.Contains(line.text, "("+p.path+")")
	}
	if p.path != "README.md" && !slices.ContainsFunc(c.page("README.md").prose, listed) {
		return fmt.Errorf("the table in README.md lacks %s", p.path)
	}
	return nil
}
