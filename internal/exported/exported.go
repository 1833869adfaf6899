// Package exported holds tests to a record of what users may rely on.
//
// A record is a text file with one promise to a line, worded so that a compatible
// change only adds lines and any other change loses one.
package exported

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// Check compares the promises that hold now with the record at path, which command updates.
// With update it records new ones. It never drops one: that takes an edit of the file.
func Check(path string, now []string, command string, update bool) error {
	text, err := os.ReadFile(path)
	if err != nil && (!update || !errors.Is(err, fs.ErrNotExist)) {
		return err
	}
	var recorded []string
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			recorded = append(recorded, line)
		}
	}
	lost, added := missing(recorded, now), missing(now, recorded)
	switch {
	case lost != "":
		return fmt.Errorf("this change breaks what %s promises:%s\nIf no release has had those, delete them from the file and run: %s", path, lost, command)
	case update:
		lines := slices.Compact(slices.Sorted(slices.Values(now)))
		return os.WriteFile(path, fmt.Appendf(nil, "# Each line is kept for ever. To add to them: %s\n%s\n", command, strings.Join(lines, "\n")), 0o666)
	case added != "":
		return fmt.Errorf("%s lacks:%s\nIf those are to be kept for ever, run: %s", path, added, command)
	}
	return nil
}

// missing lists the lines that others lacks.
func missing(lines, others []string) (list string) {
	for _, line := range lines {
		if !slices.Contains(others, line) {
			list += "\n\t" + line
		}
	}
	return list
}
