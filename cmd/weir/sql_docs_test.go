package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// blocksOf returns the fenced blocks of a page that are in some language.
func blocksOf(t *testing.T, page, language string) (blocks []string) {
	text, err := os.ReadFile(filepath.Join("..", "..", page))
	check(t, err)
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		blocks = append(blocks, match[1])
	}
	if len(blocks) == 0 {
		t.Fatalf("%s has no block of %s", page, language)
	}
	return blocks
}

// withManualFiles returns a folder that has the files that the manual shows.
func withManualFiles(t *testing.T) string {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "payments.csv"), blocksOf(t, "docs/sql.md", "csv")[0])
	write(t, filepath.Join(dir, "tables.sql"), blocksOf(t, "docs/sql.md", "sql")[0])
	return dir
}

func TestSQLCommandsInTheManual(t *testing.T) {
	blocks := append(blocksOf(t, "docs/sql.md", "console"), blocksOf(t, "README.md", "console")...)
	t.Chdir(withManualFiles(t))
	transcript, word := regexp.MustCompile(`(?s)^\$ weir sql ((?:"[^"]*"|[^"\n])*)\n(.*)`), regexp.MustCompile(`"[^"]*"|\S+`)
	for _, block := range blocks {
		parts := transcript.FindStringSubmatch(block)
		if parts == nil {
			t.Fatalf("this is no command with its output:\n%s", block)
		}
		var args []string
		for _, arg := range word.FindAllString(parts[1], -1) {
			args = append(args, strings.Trim(arg, `"`))
		}
		same(t, shown(t, args...), parts[2])
	}
}

func TestSQLProgramInTheManual(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds a program")
	}
	dir := withManualFiles(t)
	write(t, filepath.Join(dir, "main.go"), blocksOf(t, "docs/sql.md", "go")[0])
	program := exec.Command(filepath.Join(dir, "large"))
	if output, err := exec.Command("go", "build", "-o", program.Path, filepath.Join(dir, "main.go")).CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
	program.Dir = dir
	output, err := program.Output()
	check(t, err)
	same(t, string(output), "{* 700}\n")
}
