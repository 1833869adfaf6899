package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/parser"
)

const sqlHelp = `Sql runs a script in Flink's dialect: that of -f or -e, or else what is typed at its prompt.
Each INSERT, statement set and query is a job, and they run in turn.`

func sqlCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "sql [-f FILE | -e STATEMENTS] [--result table|json|changelog]",
		Short: "Run streaming SQL",
		Long:  sqlHelp,
		// Its flags are those of any job, which are the standard library's.
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			err := runSQL(cmd, args)
			if errors.As(err, new(misuse)) || weir.ExitStatus(err) != exitFailed {
				return err
			}
			return failure{err}
		},
	}
}

// A misuse is a mistake in the command line.
type misuse struct{ error }

func runSQL(cmd *cobra.Command, args []string) (err error) {
	c := &sqlClient{out: cmd.OutOrStdout(), name: "sql"}
	var files, texts []string
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Func("f", "run the script in `FILE`, or with - on standard input; repeatable", func(s string) error { files = append(files, s); return nil })
	flags.Func("e", "run these `STATEMENTS`, after the files; repeatable", func(s string) error { texts = append(texts, s); return nil })
	flags.Func("result", "show a query in this `FORM`: table, json or changelog (default: table if it ends, or else changelog)", func(s string) error {
		if c.result = s; !slices.Contains([]string{asTable, asJSON, asChangelog}, s) {
			return errors.New("it must be table, json or changelog")
		}
		return nil
	})
	switch c.command, err = weir.ParseCommand(flags, args); {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprintf(c.out, "%s\n\nUsage:\n  %s\n\nFlags:\n", sqlHelp, cmd.UseLine())
		flags.SetOutput(c.out)
		flags.PrintDefaults()
		return nil
	case err != nil:
		return err
	case flags.NArg() > 0:
		return misuse{fmt.Errorf("unexpected argument %q: give a file with -f, or statements with -e", flags.Arg(0))}
	}
	if err := c.start(); err != nil {
		return misuse{err}
	} else if files == nil && texts == nil {
		return c.shell(cmd.Context(), cmd.InOrStdin(), cmd.ErrOrStderr())
	}
	var sources []*ast.Source
	for _, file := range files {
		text, err := readScript(file, cmd.InOrStdin())
		if err != nil {
			return err
		}
		if sources = append(sources, &ast.Source{Name: file, Text: text}); file != "-" {
			c.name = cmp.Or(strings.TrimLeft(strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)), "."), c.name)
		}
	}
	for _, text := range texts {
		sources = append(sources, &ast.Source{Text: text})
	}
	_, err = c.runScript(cmd.Context(), sources...)
	return err
}

func readScript(path string, in io.Reader) (string, error) {
	if path != "-" {
		f, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer func() { _ = f.Close() }()
		in = f
	}
	text, err := io.ReadAll(io.LimitReader(in, parser.MaxScriptSize+1)) // the parser refuses that last byte
	return string(text), err
}
