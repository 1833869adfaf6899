//go:build unix

package manual

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// pageVariable tells the program "job" whose main function to run.
const pageVariable = "MANUAL_PAGE"

const dispatcher = `package main

import (
	"os"
	"path/filepath"
%s)

func init() {
	if filepath.Base(os.Args[0]) == "job" {
		map[string]func(){%s}[os.Getenv(%q)]()
		os.Exit(0)
	}
}
`

// buildPrograms links once, since that is slow: the pages' programs go into cmd/weir, which is one of them when it is called job.
func (c *checkout) buildPrograms() error {
	files := map[string]string{}
	var imports, mains string
	for i, p := range c.pages {
		for _, b := range inLanguage(p.blocks, "go") {
			if b.file == "" && b.isWholeFile() && strings.Contains(b.text, "func main()") {
				dir := fmt.Sprint("internal/manual/page", i)
				files[dir+"/main.go"] = strings.Replace(b.code(), "package main", "package page", 1) + "\nfunc Run() { main() }\n"
				imports += fmt.Sprintf("\tpage%d %q\n", i, module+"/"+dir)
				mains += fmt.Sprintf("%q: page%d.Run, ", p.path, i)
			}
		}
	}
	files["cmd/weir/pages.go"] = fmt.Sprintf(dispatcher, imports, mains, pageVariable)

	var overlay struct{ Replace map[string]string }
	overlay.Replace = map[string]string{}
	for name, text := range files {
		standIn := filepath.Join(c.scratch, strings.ReplaceAll(name, "/", "-"))
		if err := os.WriteFile(standIn, []byte(text), 0o666); err != nil {
			return err
		}
		overlay.Replace[filepath.Join(c.root, name)] = standIn
	}
	list := filepath.Join(c.scratch, "overlay.json")
	data, err := json.Marshal(overlay)
	if err = errors.Join(err, os.WriteFile(list, data, 0o666), os.Symlink("weir", filepath.Join(c.scratch, "job"))); err != nil {
		return err
	}
	_, err = c.goCommand("build", "-buildvcs=false", "-ldflags=-s", "-overlay", list, "-o", filepath.Join(c.scratch, "weir"), "./cmd/weir")
	return err
}

// help returns what a command of weir, or the README's job, says to --help.
func (c *checkout) help(command ...string) (string, error) {
	name := strings.Join(command, " ")
	if help, ok := c.helps.Load(name); ok {
		return help.(string), nil
	} else if err := c.programs(); err != nil {
		return "", errors.New("its flags are unknown, since the programs did not build")
	}
	cmd := exec.Command(filepath.Join(c.scratch, command[0]), append(command[1:], "--help")...)
	cmd.Env = []string{pageVariable + "=README.md"}
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	c.helps.Store(name, string(output))
	return string(output), nil
}
