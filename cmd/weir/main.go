// Command weir runs SQL, and works with Weir jobs from the outside, without their code.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/inspect"
)

// Exit statuses, besides 0.
const (
	exitFailed = 1
	exitUsage  = 2
)

// A failure is an error of a command that was used rightly. All others, among them
// cobra's own, are wrong usage.
type failure struct{ error }

func main() { os.Exit(run(context.Background(), os.Args[1:], os.Stdout, os.Stderr)) }

// run carries out a command line, and returns the exit status.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "weir",
		Short:         "Run SQL, and work with Weir jobs and their snapshots",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddGroup(&cobra.Group{ID: jobGroup, Title: "Commands for a running job:"})
	root.AddCommand(listCommand(), statusCommand(), stateCommand(), checkpointCommand(), savepointCommand(),
		stopCommand(), cancelCommand(), rescaleCommand())
	root.AddCommand(sqlCommand(), initCommand(), inspectCommand(), compactorCommand(), sidecarCommand())
	addVersion(root)
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	printError(stderr, cmd.CommandPath(), err)
	if errors.As(err, new(failure)) {
		return exitFailed
	}
	fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
	return exitUsage
}

func printError(w io.Writer, prefix string, err error) {
	for line := range strings.SplitSeq(prefix+": "+err.Error(), "\n") {
		fmt.Fprintln(w, inspect.Printable(strings.ReplaceAll(line, "\t", "  "))) // it may quote a snapshot or a job
	}
}
