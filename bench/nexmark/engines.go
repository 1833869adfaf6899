package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// flinkRun starts Flink, from the repository's root.
const flinkRun = "bench/flink/run"

// sampleWeir runs a query in a fresh copy of this program.
func (o options) sampleWeir(ctx context.Context, q query) ([]sample, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return takeSamples(ctx, self, []query{q}, func(dir string) ([]string, error) {
		args := []string{"--queries", q.name, "--events", fmt.Sprint(q.events), "--cpuprofile", o.profile, "--child", dir}
		for _, setting := range o.set.of("weir") {
			args = append(args, "--set", setting)
		}
		return args, nil
	})
}

// sampleFlink runs queries one after another in a fresh JVM.
func (o options) sampleFlink(ctx context.Context, queries ...query) ([]sample, error) {
	if _, err := os.Stat(flinkRun); err != nil {
		return nil, fmt.Errorf("run it from the repository's root: %w", err)
	}
	set := o.set.of("flink")
	return takeSamples(ctx, flinkRun, queries, func(dir string) ([]string, error) {
		args := []string{"nexmark"}
		for key, value := range set.keys() {
			args = append(args, "--set", key+"="+value)
		}
		for _, q := range queries {
			script, err := q.script(dir, set)
			if err != nil {
				return nil, err
			}
			file := filepath.Join(dir, q.name+".sql")
			if err := os.WriteFile(file, []byte(script), 0o600); err != nil {
				return nil, err
			}
			args = append(args, file)
		}
		return args, nil
	})
}

// takeSamples runs a program that prints a line for each query, with a temporary folder for its arguments.
func takeSamples(ctx context.Context, program string, queries []query, arguments func(dir string) ([]string, error)) (samples []sample, err error) {
	dir, err := os.MkdirTemp("", "weir-nexmark-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	args, err := arguments(dir)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // so that it removes its files
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, err
	}
	for line := range bytes.Lines(output) {
		if !bytes.HasPrefix(line, []byte(`{"workload"`)) { // a JVM may print warnings
			continue
		}
		var s sample
		if err := json.Unmarshal(line, &s); err != nil {
			return nil, err
		}
		if s, err = queries[len(samples)].complete(s, dir); err != nil {
			return nil, err
		}
		samples = append(samples, s)
	}
	if len(samples) < len(queries) {
		return nil, fmt.Errorf("%s gave no answer", queries[len(samples)].name)
	}
	return samples, nil
}
