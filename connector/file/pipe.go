package file

import (
	"bytes"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/internal/fault"
)

const (
	// maxAhead bounds what a pipe reads before it is asked.
	maxAhead = 4 << 20
	// maxBehind bounds what it keeps for a restart since the last checkpoint.
	maxBehind = 256 << 20
)

// errWait means that a stream has no more for now.
var errWait = errors.New("no data yet")

// A pipe reads a stream in the background, and keeps its recent text, so that it
// can be read without waiting, and again after a restart.
type pipe struct {
	r         io.Reader
	maxBehind int64
	head      atomic.Pointer[[]byte] // the preamble, once it has come

	mu      sync.Mutex
	kept    bytes.Buffer
	start   int64 // the offset of kept
	given   int64 // the furthest that any reader has come
	pumping bool
	trusted bool  // its start is known to be that which the job read before
	err     error // what comes after kept
}

func newPipe(r io.Reader) *pipe { return &pipe{r: unpack(stdinName, r), maxBehind: maxBehind} }

func (p *pipe) end() int64 { return p.start + int64(p.kept.Len()) }

func (p *pipe) wantsMore() bool { return p.err == nil && p.end()-p.given < maxAhead }

// pump reads until it is far enough ahead. Nothing can interrupt its Read, so it
// may outlive the job.
func (p *pipe) pump() {
	buf := make([]byte, readSize)
	for more := true; more; {
		n, err := p.r.Read(buf)
		p.mu.Lock()
		p.kept.Write(buf[:n])
		if p.err = err; ignoreEOF(err) != nil {
			p.err = fault.Permanentf("read %s: %w", stdinName, err)
		}
		more = p.wantsMore()
		p.pumping = more
		p.mu.Unlock()
	}
}

// from returns a reader that gives errWait instead of waiting.
func (p *pipe) from(offset int64) io.Reader { return &pipeReader{p, offset} }

type pipeReader struct {
	*pipe
	at int64
}

func (r *pipeReader) Read(buf []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.at < r.start {
		return 0, fault.Permanentf("%s cannot be read again from as far back as the last checkpoint; run the job again with the same input", stdinName)
	}
	n := copy(buf, r.kept.Bytes()[r.at-r.start:])
	r.at += int64(n)
	r.given = max(r.given, r.at)
	r.drop(r.given - r.maxBehind)
	if !r.pumping && r.wantsMore() {
		r.pumping = true
		go r.pump()
	}
	switch {
	case n > 0:
		return n, nil
	case r.err != nil:
		return 0, r.err
	}
	return 0, errWait
}

func (p *pipe) drop(before int64) {
	p.start += int64(len(p.kept.Next(int(max(before-p.start, 0)))))
}

// forget drops the text before an offset to which the job will not return.
func (p *pipe) forget(before int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drop(before)
}

func (p *pipe) trust() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trusted = true
}

// hasPassed reports whether this process has read the job's input up to offset.
func (p *pipe) hasPassed(offset int64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.trusted && offset <= p.given
}
