//go:build unix

package manual

import (
	"errors"
	"strings"
	"testing"
)

func TestManual(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds programs")
	}
	c := open(t)
	go func() { _ = c.programs() }() // those that need them get the error
	t.Cleanup(func() { _ = c.programs() })

	// The tutorial takes longest, so it must not wait for its turn.
	t.Run("transcripts", func(t *testing.T) {
		t.Parallel()
		errs := make(chan error)
		for _, p := range c.pages {
			go func() { errs <- c.runTranscripts(t, p) }()
		}
		for range c.pages {
			if err := <-errs; err != nil {
				t.Error(err)
			}
		}
	})
	t.Run("pages", func(t *testing.T) {
		t.Parallel()
		for _, p := range c.pages {
			if err := errors.Join(c.check(p), c.checkListed(p)); err != nil {
				t.Errorf("\n%v", err)
			}
		}
		t.Run("mistakes are found", func(t *testing.T) { testMistakes(t, c) })
	})
}

// check does all but run the page's transcripts.
func (c *checkout) check(p *page) error {
	errs := []error{c.checkLinks(p), c.checkGo(p)}
	for _, b := range p.blocks {
		errs = append(errs, c.checkBlock(p, b))
	}
	for _, s := range p.spans() {
		errs = append(errs, s.blame(c.checkSpan(p, s.text)))
	}
	return errors.Join(errs...)
}

func (c *checkout) checkBlock(p *page, b block) error {
	switch b.language {
	case "go", "text":
		return nil
	case "console":
		steps, err := parseTranscript(b)
		for _, s := range steps {
			err = errors.Join(err, s.blame(c.checkScript(p, s.text)))
		}
		return err
	case "sh":
		return b.blame(errors.Join(checkSyntax(b.text), c.checkScript(p, b.text)))
	case "sql":
		return b.blame(c.checkSQL(p, b.text))
	case "yaml":
		return b.blame(c.checkYAML(p, b.text))
	case "json":
		return b.blame(checkJSON(b.text))
	case "csv":
		return b.blame(checkCSV(b.text))
	}
	return b.errorf("nothing checks a block of %q: see go doc ./internal/manual", b.language)
}

func testMistakes(t *testing.T, c *checkout) {
	fenced := func(language, text string) string { return "```" + language + "\n" + text + "\n```" }
	for text, want := range map[string]string{
		fenced("", "x"):                                   `a block of ""`,
		fenced("python", "x"):                             `a block of "python"`,
		fenced("go", "weir.Gone()"):                       "docs/new.md:2: undefined: weir.Gone",
		fenced("go", `x := window.Tumbling("1h")`):        "cannot use",
		fenced("go", "func f() { weir.Main() }"):          "not enough arguments",
		fenced("go", `import _ "`+module+`/plugin/gone"`): "plugin/gone",
		fenced("sql", "SELECT gone FROM (VALUES (1))"):    "gone",
		fenced("yaml", "rest.port: x"):                    "rest.port",
		fenced("yaml", "rest.prot: 1"):                    "no effect",
		fenced("json", "{"):                               "JSON",
		fenced("csv", "a,b\n1"):                           "number of fields",
		fenced("sh", "echo 'x"):                           "syntax",
		fenced("sh", "gone"):                              "the command gone",
		fenced("sh", "weir gone"):                         "gone",
		fenced("sh", "weir stop --gone"):                  "no flag --gone",
		fenced("sh", "weir sidecar -- ./job --gone"):      "no flag --gone",
		fenced("sh", "go run . -D gone=1"):                "gone",
		fenced("sh", ".ci/with-servers gone -- go test"):  "gone",
		fenced("sh", ".ci/gone"):                          ".ci/gone",
		fenced("console", "weir status"):                  "start with",
		fenced("console", "$ echo a\nb"):                  "printed",
		fenced("console", "$ false"):                      "status 1",
		fenced("console", "$ kubectl get pods"):           "sh block",
		"`go test ./gone`":                                "no package",
		"`go test ./state -run Gone`":                     "matches Gone",
		"`go test ./state -gone`":                         "no flag -gone",
		"`go run ./bench gone`":                           "gone",
		"`weir.Gone`":                                     "weir.Gone",
		"`Stats.Emit`":                                    "Stats.Emit",
		"`op.Gone(x)`":                                    "Gone",
		"`execution.gone: 1`":                             "execution.gone",
		"`WEIR_" + "GONE`":                                "GONE",
		"`internal/gone`":                                 "internal/gone",
		"[a](gone.md)":                                    "gone.md",
		"[a](state.md#gone)":                              "#gone",
	} {
		p := parsePage("docs/new.md", text)
		if err := errors.Join(c.check(p), c.runTranscripts(t, p)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("for\n%s\ngot %v, want %q", text, err, want)
		}
	}
}
