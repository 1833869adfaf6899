package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/inspect"
	"github.com/weir/weir/internal/scaffold"
)

const nextSteps = `  go mod tidy
  go test
  go run . -D rest.port=8081

While it runs, open http://127.0.0.1:8081, or try: weir status
`

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init DIR",
		Short: "Write a small job to start from",
		Long: `Write a small working job into DIR, as a Go module with tests. The job and the
module are named after DIR, which is made if need be. If any of the files is there
already, nothing is written.`,
		Example:           "  weir init rewards && cd rewards && go mod tidy && go run .",
		ValidArgsFunction: completeFolder,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return errors.New("it needs one DIR: the folder of the new job")
			}
			dir := filepath.Clean(args[0])
			name, err := scaffold.Write(dir, scaffold.Version(buildInfo()))
			if err != nil {
				return failure{err}
			}
			steps := nextSteps
			if dir != "." {
				steps = "  cd " + inspect.Printable(shellPath(dir)) + "\n" + steps
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Wrote the job %s. Next:\n\n%s", name, steps)
			return nil
		},
	}
}

var plainPath = regexp.MustCompile(`^[\w./-]+$`)

// shellPath writes a path so that a POSIX shell takes it as one.
func shellPath(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	if plainPath.MatchString(path) {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
