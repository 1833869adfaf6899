//go:build unix

package manual

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir/weir/internal/testenv"
)

const (
	commandTimeout = 5 * time.Minute // with nothing in the cache, go build is slow
	jobTimeout     = 30 * time.Second
)

// A step is a command and its output.
type step struct {
	piece
	output string
}

func parseTranscript(b block) (steps []step, err error) {
	unfinished := false
	for i, line := range slices.Collect(strings.Lines(b.text)) {
		switch command, isCommand := strings.CutPrefix(line, "$ "); {
		case unfinished:
			steps[len(steps)-1].text += line
		case isCommand:
			steps = append(steps, step{piece: piece{b.path, b.line + i, command}})
		case steps == nil:
			return nil, b.errorf(`a transcript must start with "$ "`)
		default:
			steps[len(steps)-1].output += line
		}
		text := steps[len(steps)-1].text
		unfinished = strings.Count(text, `"`)%2 == 1 || strings.HasSuffix(text, "\\\n")
	}
	return steps, nil
}

func (s step) matches(output string) bool {
	pattern := strings.NewReplacer("…\n", ".*", "…", ".*").Replace(regexp.QuoteMeta(s.output))
	return regexp.MustCompile(`(?s)^` + pattern + `$`).MatchString(output)
}

func (c *checkout) runTranscripts(t *testing.T, p *page) error {
	var steps []step
	for _, b := range inLanguage(p.all(), "console") {
		more, _ := parseTranscript(b) // checkBlock reports it
		steps = append(steps, more...)
	}
	if steps == nil {
		return nil
	}
	dir := t.TempDir()
	err := os.Symlink(filepath.Join(c.scratch, "job"), filepath.Join(dir, "job"))
	for _, b := range p.all() {
		if b.file != "" {
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, b.file), []byte(b.text), 0o666))
		}
	}
	if err != nil {
		return err
	}
	// The usual port may be another program's.
	address := testenv.FreeAddress(t)
	_, port, _ := strings.Cut(address, ":")
	sh, err := startShell(dir, filepath.Join(t.TempDir(), "stderr"), "CHECKOUT="+c.root, "WEIR_ADDRESS="+address, pageVariable+"="+p.path,
		"PATH="+c.scratch+":"+os.Getenv("PATH"), "GOWORK=off", "GOPROXY=off", "AWS_EC2_METADATA_DISABLED=true", "WEIR_REST_TOKEN=")
	if err != nil {
		return err
	}
	defer sh.close()

	var patience time.Duration // while a job runs in the background, its effects may be yet to come
	for _, s := range steps {
		for _, words := range commandsOf(s.text) {
			if slices.Contains(otherTools, words[0]) || strings.HasPrefix(words[0], ".ci/") {
				return s.errorf("%s needs a server, so it belongs in an sh block", words[0])
			} else if words[0] == "weir" || words[0] == "./job" {
				err = c.programs()
			}
		}
		if s.text = strings.ReplaceAll(s.text, "8081", port); err == nil {
			err = sh.expect(s, patience)
		}
		if err != nil {
			return s.blame(err)
		} else if strings.HasSuffix(s.text, "&\n") {
			patience = jobTimeout
		}
	}
	return nil
}

// offline stands in for the two commands that would download Weir, and has the others link faster.
const offline = `go() {
	case "$*" in
	"install ` + module + `/cmd/weir@latest") ;;
	"mod tidy")
		sed -n '/^require/,$p' "$CHECKOUT/go.mod" >>go.mod && cp "$CHECKOUT/go.sum" . &&
			command go mod edit -require ` + module + `@v0.0.0 -replace "` + module + `=$CHECKOUT" ;;
	build* | test*) command go "$1" -buildvcs=false -ldflags=-s "${@:2}" ;;
	*) command go "$@" ;;
	esac
}
`

// A shell is bash, which keeps its folder and its jobs from one command to the next.
type shell struct {
	cmd    *exec.Cmd
	in     io.Writer
	out    *bufio.Reader
	stderr string // the file that has that of the latest command
}

func startShell(dir, stderr string, env ...string) (*shell, error) {
	cmd := exec.Command("bash")
	cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, append(os.Environ(), env...), &syscall.SysProcAttr{Setpgid: true}
	in, errIn := cmd.StdinPipe()
	out, errOut := cmd.StdoutPipe()
	if err := errors.Join(errIn, errOut); err != nil {
		return nil, err
	}
	return &shell{cmd, in, bufio.NewReader(out), stderr}, cmd.Start()
}

func (sh *shell) kill() { _ = syscall.Kill(-sh.cmd.Process.Pid, syscall.SIGKILL) }

func (sh *shell) close() {
	sh.kill()
	_ = sh.cmd.Wait()
}

// expect runs a command. For some time it repeats one that should print something, until it does.
func (sh *shell) expect(s step, patience time.Duration) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		output, status, err := sh.run(s.text)
		if err == nil && status == "0" && s.matches(output) {
			return nil
		} else if err != nil || s.output == "" || time.Now().After(deadline) {
			stderr, _ := os.ReadFile(sh.stderr)
			return errors.Join(fmt.Errorf("%sended with status %s, and printed:\n%s\non standard error:\n%s", s.text, status, output, stderr), err)
		}
	}
}

func (sh *shell) run(command string) (output, status string, err error) {
	defer time.AfterFunc(commandTimeout, sh.kill).Stop()
	if _, err = fmt.Fprintf(sh.in, "%s{\n%s} </dev/null 2>%q\nprintf '\\0%%d\\0' $?\n", offline, command, sh.stderr); err != nil {
		return "", "", err
	}
	if output, err = sh.out.ReadString(0); err == nil {
		status, err = sh.out.ReadString(0)
	}
	return strings.TrimSuffix(output, "\x00"), strings.TrimSuffix(status, "\x00"), err
}
