package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/parser"
	"github.com/weir/weir/internal/words"
)

const shellHelp = `End each statement with a semicolon. Ctrl-C stops a job; QUIT or Ctrl-D leaves.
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
		if done = errors.Is(err, io.EOF); err != nil && !done {
			return err
		}
		word := strings.ToUpper(strings.Trim(line, "; \t\r"))
		switch starts := pending.Len() == 0; {
		case starts && (word == "QUIT" || word == "EXIT"):
			done = true
		case starts && word == "HELP":
			fmt.Fprint(messages, shellHelp)
		case !starts || word != "":
			pending.WriteString(line + "\n")
		}
		if !done && pending.Len() <= parser.MaxScriptSize && (!strings.Contains(line, ";") || !parser.Complete(pending.String())) {
			continue
		}
		if err := c.runScript(ctx, &ast.Source{Text: pending.String()}); err != nil {
			printError(messages, "error", err)
			failed++
		}
		pending.Reset()
	}
	if failed > 0 && !typed {
		return fmt.Errorf("%s failed", words.Count(failed, "statement"))
	}
	return nil
}

// lineReader returns what reads a line, with a prompt, editing and history if the input is a terminal.
func lineReader(in io.Reader, echo io.Writer) (read func(continues bool) (string, error), typed bool) {
	f, ok := in.(*os.File)
	if !ok || !term.IsTerminal(int(f.Fd())) {
		lines := bufio.NewScanner(in)
		lines.Buffer(nil, parser.MaxScriptSize)
		return func(bool) (string, error) {
			if lines.Scan() {
				return lines.Text(), nil
			}
			return "", cmp.Or(lines.Err(), io.EOF)
		}, false
	}
	fd := int(f.Fd())
	terminal := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{in, echo}, "")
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
		return terminal.ReadLine()
	}, true
}
