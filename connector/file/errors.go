package file

import (
	"errors"
	"fmt"
	"io"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/fault"
)

// ErrChanged means that an input is not what it was when the job read or
// measured it. It is permanent.
var ErrChanged = errors.New("the input has changed")

func locate(path string, line int64) string { return fmt.Sprintf("%s, line %d", path, line) }

// damageLookahead is how far past a malformed record compressed data is checked for damage.
const damageLookahead = 64 << 20

// malformed blames the record at which s stands, unless the compression is at
// fault: damaged data can yield garbage well before its checksum is due.
func malformed(path string, compressed bool, s *scanner, line int64, cause error) error {
	if compressed {
		err := s.err
		if err == nil {
			_, err = io.CopyN(io.Discard, s.r, damageLookahead)
		}
		if errors.Is(err, errDamaged) {
			return err
		}
	}
	return connector.Permanent(&connector.RecordError{Place: locate(path, line), Err: notEOF(cause)})
}

// notEOF keeps a format's error from passing for the end of the split.
func notEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return errors.New(err.Error())
	}
	return err
}

// readBytesChanged reports a change that no resume can get past.
func readBytesChanged(path, detail string) error {
	return fault.Permanentf("%s: %w: bytes already read have changed (%s); put them back as they were, or start the job afresh",
		path, ErrChanged, detail)
}

func linesChanged(path string, p position) error {
	last := p.line + max(p.read.lines, 1)
	return readBytesChanged(path, fmt.Sprintf("in lines %d to %d", p.line+1, last))
}

func changedWhileOpen(path string) error {
	return fault.Permanentf("%s: %w while the job was reading it; run the job again once the file is at rest", path, ErrChanged)
}
