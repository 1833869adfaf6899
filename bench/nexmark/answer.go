package main

import (
	"encoding/binary"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"strconv"
	"strings"
	"time"
)

// An answer stands for a table, whatever the changes that led to it and their order.
type answer struct {
	Count    int64    `json:"count"`
	Checksum checksum `json:"checksum"`
}

// add takes a row so many times, or retracts it if that is negative.
func (a *answer) add(row hash, times int64) {
	a.merge(answer{times, checksum(times) * checksum(row.fold(0))})
}

func (a *answer) merge(b answer) {
	a.Count += b.Count
	a.Checksum += b.Checksum
}

func (a answer) String() string { return fmt.Sprintf("%d rows, checksum %016x", a.Count, a.Checksum) }

type checksum uint64

func (c checksum) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%016x", c), nil }

func (c *checksum) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(string(text), 16, 64)
	*c = checksum(n)
	return err
}

// A hash is made by folding in a row's fields from the left, as in
// ../flink/nexmark/ChecksumTable.java. NULL counts as -1, a timestamp as its
// milliseconds, a decimal as its digits, and a string as its hashText.
type hash uint64

func (h hash) fold(value int64) hash {
	x := (h ^ hash(value)) * 0x9E3779B97F4A7C15
	return x ^ x>>32
}

func hashText(s string) int64 {
	h, tail := hash(len(s)), int64(0)
	for ; len(s) >= 8; s = s[8:] {
		h = h.fold(int64(binary.LittleEndian.Uint64([]byte(s[:8]))))
	}
	for i := range len(s) {
		tail = tail<<8 | int64(s[i])
	}
	return int64(h.fold(tail))
}

// readFiles returns the answer in the files that q10 has committed under dir.
func readFiles(dir string) (a answer, err error) {
	files := os.DirFS(dir)
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := name != "." && strings.ContainsAny(path.Base(name)[:1], "._")
		switch {
		case err == nil && hidden && entry.IsDir():
			return fs.SkipDir
		case err != nil || hidden || entry.IsDir():
			return err
		}
		if err := a.addFile(files, name); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	})
	return a, err
}

func (a *answer) addFile(files fs.FS, name string) error {
	partition, err := url.PathUnescape(path.Dir(name))
	if err != nil {
		return err
	}
	f, err := files.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	rows := csv.NewReader(f)
	rows.FieldsPerRecord, rows.ReuseRecord = 5, true
	for {
		fields, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		at, err := time.Parse(time.DateTime, fields[3]) // with any number of decimals
		if err != nil {
			return err
		}
		row := hash(0).fold(hashText(partition)).fold(at.UnixMilli())
		for _, i := range []int{0, 1, 2, 4} {
			row = row.fold(hashText(fields[i]))
		}
		a.add(row, 1)
	}
}
