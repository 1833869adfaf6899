//go:build unix

package manual

import (
	"fmt"
	"go/token"
	"regexp"
	"slices"
	"strings"
)

var (
	commandSpan = regexp.MustCompile(`^([A-Z_]+=\S* )*(weir |go (run|test|install) |\.ci/|\./\w+ )`)
	flagSpan    = regexp.MustCompile(`^-D \S+=`)
	goSpan      = regexp.MustCompile(`^\*?(?:(\w*)\.)?([A-Z]\w*)(?:\.(\w+))?(?:[\[(].*)?$`)
	keySpan     = regexp.MustCompile(`^(([a-z][\w-]*)(?:\.[\w-]+)+)(?:(?:: |=).*)?$`)
	pathSpan    = regexp.MustCompile(`^([\w.-]+)/[\w./-]*$`)
	variable    = regexp.MustCompile(`\bWEIR[A-Z0-9_]+`)
	fileSuffix  = regexp.MustCompile(`\.(go|md|csv|json|sql|txt|yaml)$`)
)

// checkSpan goes by the looks of what stands between backticks.
func (c *checkout) checkSpan(p *page, text string) error {
	switch {
	case p.foreign(text):
		return nil
	case commandSpan.MatchString(text):
		return c.checkScript(p, text)
	case flagSpan.MatchString(text):
		return c.checkScript(p, "./job "+text)
	case goSpan.MatchString(text) && strings.ToUpper(text) != text:
		return c.checkName(p, goSpan.FindStringSubmatch(text))
	case keySpan.MatchString(text) && !fileSuffix.MatchString(text):
		return c.checkKey(keySpan.FindStringSubmatch(text))
	case pathSpan.MatchString(text):
		return c.checkPath(p, text)
	}
	return c.checkVariables(text)
}

const ifForeign = "; if it is not meant to be Weir's, say so in internal/manual/testdata/context.md"

func (c *checkout) checkName(p *page, parts []string) error {
	a, err := c.api()
	if err != nil {
		return nil //nolint:nilerr // checkGo reports it once for the page
	}
	owner, name, member := parts[1], parts[2], parts[3]
	switch {
	case owner == "" && strings.ToUpper(name) == name: // SQL
		return nil
	case a.names[owner] || token.IsExported(owner):
		name = owner + "." + name
	case !slices.Contains([]string{"", "op", "job", "run", "in"}, owner): // another library's
		return nil
	}
	if member != "" && a.names[name] {
		name = parts[2] + "." + member
	}
	if !a.names[name] && !p.foreign(name) {
		return fmt.Errorf("the API has no %s%s", name, ifForeign)
	}
	return nil
}

// checkKey looks in the page of keys, which is generated from their declarations.
func (c *checkout) checkKey(parts []string) error {
	key, family := parts[1], parts[2]
	var known bool
	for _, line := range c.page("docs/configuration.md").prose {
		if strings.Contains(line.text, "`"+key+"`") {
			return nil
		}
		known = known || strings.HasPrefix(line.text, "| `"+family+".")
	}
	if known {
		return fmt.Errorf("there is no key %s%s", key, ifForeign)
	}
	return nil
}

// checkPath judges a word that starts with one of the checkout's folders.
func (c *checkout) checkPath(p *page, word string) error {
	if m := pathSpan.FindStringSubmatch(word); m != nil && m[1][0] != '.' && c.has(m[1]) && !c.has(word) && !p.foreign(word) {
		return fmt.Errorf("the checkout has no %s%s", word, ifForeign)
	}
	return nil
}

func (c *checkout) checkVariables(text string) error {
next:
	for _, name := range variable.FindAllString(text, -1) {
		for _, code := range []map[string]string{c.source, c.tests} {
			for _, source := range code {
				if strings.Contains(source, name) {
					continue next
				}
			}
		}
		return fmt.Errorf("the code has no %s", name)
	}
	return nil
}
