package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/parser"
	"github.com/weir/weir/internal/words"
)

const shellHelp = `End each statement with a semicolon. Ctrl-C drops it, or stops its job; QUIT or Ctrl-D leaves.
Try SHOW TABLES, SHOW FUNCTIONS, DESCRIBE name, EXPLAIN query, or SET.
`

// shell goes on after a mistake. If its input is no terminal, it fails at the end for having met one.
func (c *sqlClient) shell(ctx context.Context, in io.Reader, messages io.Writer) error {
	read, typed := lineReader(in, messages)
	if typed {
		fmt.Fprint(messages, shellHelp)
	}
	var pending strings.Builder
	failed := 0
	for done := false; !done; {
		line, err := read(pending.Len() > 0)
		switch done = errors.Is(err, io.EOF); {
		case errors.Is(err, errInterrupted), done && typed: // half a statement may be a whole one, and must not run
			pending.Reset()
			continue
		case err != nil && !done:
			return err
		}
		word := strings.ToUpper(strings.Trim(line, "; \t\r"))
		switch {
		case (word == "QUIT" || word == "EXIT") && isBlank(pending.String()):
			done = true
		case word == "HELP" && isBlank(pending.String()):
			fmt.Fprint(messages, shellHelp)
		case pending.Len() > 0 || word != "":
			pending.WriteString(line + "\n")
		}
		if !done && pending.Len() <= parser.MaxScriptSize && (!strings.Contains(line, ";") || !parser.Complete(pending.String())) {
			continue
		}
		if finished, err := c.runScript(ctx, &ast.Source{Text: pending.String()}); err != nil {
			printError(messages, "error", err)
			failed++
		} else if !finished && !typed {
			done = true // a signal is for the whole script
		}
		pending.Reset()
	}
	if failed > 0 && !typed {
		return fmt.Errorf("%s failed", words.Count(failed, "statement"))
	}
	return nil
}

// isBlank reports whether a text has at most comments.
func isBlank(text string) bool {
	statements, err := parser.Parse(&ast.Source{Text: text})
	return err == nil && len(statements) == 0
}

// lineReader returns what reads a line, with a prompt, editing and history if the input is a terminal.
func lineReader(in io.Reader, echo io.Writer) (read func(continues bool) (string, error), typed bool) {
	f, _ := in.(*os.File)
	if !isTerminal(f) {
		lines := bufio.NewScanner(in)
		lines.Buffer(nil, parser.MaxScriptSize)
		return func(bool) (string, error) {
			if lines.Scan() {
				return lines.Text(), nil
			}
			return "", cmp.Or(lines.Err(), io.EOF)
		}, false
	}
	fd, keys := int(f.Fd()), &keyboard{Reader: in}
	terminal := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{keys, echo}, "")
	return func(continues bool) (line string, err error) {
		cooked, err := term.MakeRaw(fd) // only while a line is typed, so that Ctrl-C reaches a job as a signal
		if err != nil {
			return "", err
		}
		defer func() { err = cmp.Or(err, term.Restore(fd, cooked)) }()
		if width, height, err := term.GetSize(fd); err == nil && width > 0 {
			_ = terminal.SetSize(width, height) // it fails only if the echo does
		}
		if terminal.SetPrompt("weir> "); continues {
			terminal.SetPrompt("   -> ")
		}
		if line, err = terminal.ReadLine(); keys.interrupted {
			keys.interrupted = false
			return "", errInterrupted
		}
		return line, err
	}, true
}

func isTerminal(f *os.File) bool { return f != nil && term.IsTerminal(int(f.Fd())) }

var errInterrupted = errors.New("interrupted")

// A keyboard ends the line at Ctrl-C, which a [term.Terminal] would take for the end of input.
type keyboard struct {
	io.Reader
	interrupted bool
}

func (k *keyboard) Read(p []byte) (int, error) {
	const ctrlC = 3
	n, err := k.Reader.Read(p)
	if slices.Contains(p[:n], ctrlC) {
		k.interrupted, n = true, copy(p, "\r")
	}
	return n, err
}
