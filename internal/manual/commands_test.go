//go:build unix

package manual

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/weir/weir/internal/config"
)

// The commands that are not Weir's. A transcript may run only the local ones.
var (
	localTools = strings.Fields("cat cd cp echo export false grep head kill ls mkdir mv rm sort tail tar wait wc")
	otherTools = strings.Fields("curl docker flink git kubectl psql")
	testFlags  = strings.Fields("bench benchmem benchtime count cpu cpuprofile fuzz fuzztime memprofile p race run short skip tags timeout v")
)

var (
	shellToken  = regexp.MustCompile(`#.*|[|;&\n]|(?:"[^"]*"|'[^']*'|>&|[^\s"'|;&])+`)
	assignment  = regexp.MustCompile(`^\w+=`)
	placeholder = regexp.MustCompile(`^([A-Z]+|…|\.\.\.)$`)
	flagWord    = regexp.MustCompile(`^--?([a-zA-Z][\w.-]*)`)
	testName    = regexp.MustCompile(`(?m)^func ((?:Test|Benchmark|Fuzz|Example)\w*)`)
	unquote     = strings.NewReplacer(`"`, "", `'`, "")
)

// commandsOf returns the words of each simple command in a script.
func commandsOf(script string) (commands [][]string) {
	var words []string
	for _, token := range shellToken.FindAllString(strings.ReplaceAll(script, "\\\n", " ")+"\n", -1) {
		switch {
		case token[0] == '#' || words == nil && assignment.MatchString(token):
		case !strings.Contains("|;&\n", token):
			words = append(words, unquote.Replace(token))
		case words != nil:
			commands, words = append(commands, words), nil
		}
	}
	return commands
}

func checkSyntax(script string) error {
	if output, err := exec.Command("bash", "-n", "-c", script).CombinedOutput(); err != nil {
		return fmt.Errorf("its syntax is wrong: %s", output)
	}
	return nil
}

func (c *checkout) checkScript(p *page, script string) error {
	errs := []error{c.checkVariables(script)}
	for _, words := range commandsOf(script) {
		if err := c.checkCommand(p, words); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", strings.Join(words, " "), err))
		}
	}
	return errors.Join(errs...)
}

func (c *checkout) checkCommand(p *page, words []string) (err error) {
	if i := slices.Index(words, "--"); i > 0 && i+1 < len(words) && (words[0] == ".ci/with-servers" || words[1] == "sidecar") {
		return errors.Join(c.checkCommand(p, words[:i]), c.checkCommand(p, words[i+1:]))
	}
	switch name, args := words[0], words[1:]; {
	case placeholder.MatchString(name):
		return nil
	case name == "go" && len(args) > 0:
		return c.checkGoCommand(args[0], args[1:])
	case name == "weir":
		return c.checkWeir(args)
	case name == ".ci/with-servers":
		for _, server := range args {
			if server != "--" && !c.has(".ci/servers/"+server+".sh") {
				return fmt.Errorf("there is no server %s", server)
			}
		}
		return nil
	case strings.Contains(name, "/") && c.has(name):
		script, err := os.ReadFile(filepath.Join(c.root, name))
		return errors.Join(err, checkFlags(args, func(flag string) bool { return strings.Contains(string(script), "-"+flag) }))
	case path.Dir(name) == "." && strings.HasPrefix(name, "./"): // the reader's own job
		return c.checkAgainstHelp(args, "job")
	case slices.Contains(localTools, name) || slices.Contains(otherTools, name):
		for _, arg := range args {
			err = errors.Join(err, c.checkPath(p, arg))
		}
		return err
	}
	return fmt.Errorf("nothing checks the command %s", words[0])
}

func (c *checkout) checkWeir(args []string) error {
	if len(args) == 0 || args[0][0] == '-' || placeholder.MatchString(args[0]) {
		return c.checkAgainstHelp(args, "weir")
	}
	return c.checkAgainstHelp(args[1:], "weir", args[0])
}

func (c *checkout) checkAgainstHelp(args []string, command ...string) error {
	help, err := c.help(command...)
	if err != nil {
		return err
	}
	return checkFlags(args, func(flag string) bool { return hasFlag(help, flag) })
}

func hasFlag(help, flag string) bool {
	return regexp.MustCompile(`(?m)^ +(-\w, )?--?` + regexp.QuoteMeta(flag) + `[,\s]`).MatchString(help)
}

func checkFlags(args []string, exists func(flag string) bool) (err error) {
	for i, arg := range args {
		m := flagWord.FindStringSubmatch(arg)
		if m != nil && m[1] != "help" && !exists(m[1]) {
			err = errors.Join(err, fmt.Errorf("it has no flag %s", m[0]))
		}
		if arg == "-D" && i+1 < len(args) && args[i+1] != "key=value" {
			key, value, _ := strings.Cut(args[i+1], "=")
			err = errors.Join(err, strictly(config.Check(key, value)))
		}
	}
	return err
}

// checkGoCommand does not link the programs that it names: a flag or a subcommand must be a string in their source.
func (c *checkout) checkGoCommand(verb string, args []string) (err error) {
	var dirs []string
	var source string
	for _, arg := range args {
		arg, _, _ = strings.Cut(strings.Replace(arg, module, ".", 1), "@")
		if arg != "." && !strings.HasPrefix(arg, "./") || verb == "run" && dirs != nil {
			continue
		}
		dir := path.Clean(strings.TrimSuffix(arg, "..."))
		code := c.source[dir]
		if verb == "test" {
			code = c.tests[dir]
		}
		if code == "" && (!strings.HasSuffix(arg, "...") || !c.has(dir)) {
			return fmt.Errorf("there is no package to %s in %s", verb, arg)
		}
		dirs, source = append(dirs, dir), source+code
	}
	inSource := func(word string) bool { return strings.Contains(source, `"`+word+`"`) }
	switch {
	case verb == "test":
		return errors.Join(checkTestNames(args, source), checkFlags(args, func(flag string) bool {
			return slices.Contains(testFlags, flag) || inSource(flag) || strings.HasPrefix(flag, "rapid.")
		}))
	case verb != "run" || dirs == nil:
		return nil
	case dirs[0] == ".": // the reader's own job
		return c.checkAgainstHelp(args[1:], "job")
	case dirs[0] == "cmd/weir":
		return c.checkWeir(args[1:])
	}
	for _, word := range args[1:] {
		if word[0] == '-' {
			break
		} else if !placeholder.MatchString(word) && !inSource(word) {
			return fmt.Errorf("it does not take %s", word)
		}
	}
	var help string
	if strings.Contains(source, "weir.Main(") {
		help, err = c.help("job")
	}
	return errors.Join(err, checkFlags(args, func(flag string) bool { return inSource(flag) || hasFlag(help, flag) }))
}

func checkTestNames(args []string, source string) error {
	names := testName.FindAllStringSubmatch(source, -1)
	for i := 1; i < len(args) && source != ""; i++ {
		if !slices.Contains([]string{"-run", "-bench", "-fuzz"}, args[i-1]) || args[i] == "^$" || placeholder.MatchString(args[i]) {
			continue
		}
		top, _, _ := strings.Cut(args[i], "/")
		pattern, err := regexp.Compile(top)
		if err != nil {
			return err
		} else if !slices.ContainsFunc(names, func(m []string) bool { return pattern.MatchString(m[1]) }) {
			return fmt.Errorf("no test matches %s", top)
		}
	}
	return nil
}
