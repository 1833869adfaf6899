// Package compactor is compaction as a stateless function over HTTP: its server, and
// the client that a job calls it with.
//
// The server keeps nothing between requests, and touches only folders under its root. Each try
// writes a new name, so one that is repeated or late leaves only garbage.
package compactor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/blob"
	"github.com/weir/weir/internal/checkpoint"
	"github.com/weir/weir/internal/store/remote"
)

const (
	route = "/v1/compact"
	// A request or an answer has at most maxBody bytes, and a job at most maxInputs tables.
	maxBody, maxInputs = 1 << 20, 256
)

type request struct {
	// Location is the job's folder, to which the names of files are relative.
	Location string `json:"location"`
	remote.Job
}

// A result repeats the name that was asked for, so that no other service's answer can
// pass for "nothing is left".
type result struct {
	Output string          `json:"output"`
	Table  checkpoint.File `json:"table,omitzero"`
}

// A Server compacts tables under one location.
type Server struct {
	// Root must be clean, as from [blob.Clean].
	Root string
	Open checkpoint.Opener
	// Token is what callers must present. If it is empty, anyone on this machine may call.
	Token string
	// Jobs is how many run at once. Others wait for as long as their callers do.
	Jobs int
	Log  *slog.Logger
}

// Handler returns the server's routes.
func (s Server) Handler() http.Handler {
	running, mux := make(chan struct{}, s.Jobs), http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("POST "+route, func(w http.ResponseWriter, r *http.Request) {
		req, status, err := s.admit(w, r)
		if err == nil {
			select {
			case running <- struct{}{}:
				defer func() { <-running }()
				status, err = http.StatusInternalServerError, s.compact(r.Context(), w, req)
			case <-r.Context().Done():
			}
		}
		if err != nil {
			s.Log.Warn("a compaction failed", "status", status, "error", err)
			http.Error(w, err.Error(), status)
		}
	})
	return mux
}

func (s Server) admit(w http.ResponseWriter, r *http.Request) (req request, status int, err error) {
	if s.Token != "" && !access.Presents(r.Header.Get("Authorization"), s.Token) {
		return req, http.StatusUnauthorized, errors.New("the token is missing or wrong")
	}
	if s.Token == "" && !access.IsLoopback(r.Host) {
		return req, http.StatusForbidden, fmt.Errorf("without a token, it answers only to a loopback address, not to %.100q", r.Host)
	}
	// A web page cannot send this type to another origin, such as a compactor on loopback.
	if r.Header.Get("Content-Type") != "application/json" {
		return req, http.StatusUnsupportedMediaType, errors.New("the request must be application/json")
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err == nil {
		err = json.Unmarshal(body, &req)
	}
	if err == nil {
		err = req.check()
	}
	if err != nil {
		return req, http.StatusBadRequest, err
	}
	if !within(s.Root, req.Location) {
		return req, http.StatusForbidden, fmt.Errorf("%q is outside the storage that this compactor serves", req.Location)
	}
	return req, 0, nil
}

func (r request) check() error {
	if len(r.Inputs) > maxInputs || r.Groups.From < 0 || r.Groups.To > 1<<15 {
		return fmt.Errorf("a job has at most %d inputs and %d key groups", maxInputs, 1<<15)
	}
	for _, f := range append(slices.Clone(r.Inputs), checkpoint.File{Name: r.Output, Format: checkpoint.Table}) {
		if !checkpoint.IsFileName(f.Name) || f.Format != checkpoint.Table || f.Data != nil || f.Offset != 0 || f.Size < 0 {
			return fmt.Errorf("%q is not a table in a job's folder", f.Name)
		}
	}
	return nil
}

func within(root, location string) bool {
	rest, ok := strings.CutPrefix(filepath.ToSlash(location), strings.TrimSuffix(filepath.ToSlash(root), "/"))
	return ok && (rest == "" || rest[0] == '/' && path.Clean(rest) == rest)
}

func (s Server) compact(ctx context.Context, w http.ResponseWriter, req request) error {
	store, err := s.Open(req.Location)
	if err != nil {
		return err
	}
	f, err := req.Run(ctx, store)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(result{req.Output, f})
}

// A Client sends the jobs of one job's folder to a compactor.
type Client struct {
	Endpoint, Token string
	Location        string
	Timeout         time.Duration
}

// Compact has the compactor run a job. After an error it may still do so.
func (c Client) Compact(ctx context.Context, job remote.Job) (f checkpoint.File, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	location, err := blob.Clean(c.Location)
	if err != nil {
		return f, err
	}
	body, err := json.Marshal(request{location, job})
	if err != nil {
		return f, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimRight(c.Endpoint, "/")+route, bytes.NewReader(body))
	if err != nil {
		return f, err
	}
	req.Close = true // jobs are long and few, and a function's instances come and go
	if req.Header.Set("Content-Type", "application/json"); c.Token != "" {
		req.Header.Set("Authorization", access.Bearer(c.Token))
	}
	answer, err := (&http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}).Do(req)
	if err != nil {
		return f, err
	}
	defer func() { _ = answer.Body.Close() }()
	if body, err = io.ReadAll(io.LimitReader(answer.Body, maxBody)); err != nil {
		return f, err
	}
	if answer.StatusCode != http.StatusOK {
		return f, fmt.Errorf("%s: %.300q", answer.Status, bytes.TrimSpace(body))
	}
	var r result
	if json.Unmarshal(body, &r) != nil || r.Output != job.Output {
		return f, fmt.Errorf("the answer is not to this job: %.300q", bytes.TrimSpace(body))
	}
	return r.Table, nil
}
