//go:build linux

package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/spf13/pflag"

	"github.com/rankcoord/rankcoord/cmd/internal/cli"
	"github.com/rankcoord/rankcoord/internal/jobfile"
	"github.com/rankcoord/rankcoord/internal/topology"
	"github.com/rankcoord/rankcoord/internal/trust"
)

func TestASecretInTheWrongPlaceIsNotShown(t *testing.T) {
	t.Chdir(t.TempDir())
	readers := map[string]func(string) error{
		"job":      func(path string) error { _, err := jobfile.Read(path); return err },
		"labels":   func(path string) error { _, err := topology.ReadLabels(path); return err },
		"topology": func(path string) error { _, err := topology.ReadConf(path); return err },
		"nodes":    func(path string) error { _, err := new(globals).nodesFor(newCommand(), path); return err },
	}
	for _, secret := range []string{strings.Repeat("0123abcd", 8), "q7Zr0Lw2Xk9/bT4mVc8+Hs1Ne6Yd3Pa5Gu0JfRiWoEx=", "correct horse battery staple and more"} {
		hidden := func(what string, err error) {
			if err == nil || strings.Contains(err.Error(), secret[:10]) {
				t.Errorf("%s: got %v", what, err)
			}
		}
		if err := os.WriteFile("file", []byte(secret+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		for what, read := range readers {
			hidden(what+" from the secret's file", read("file"))
			hidden(what+" from the secret as a path", read(secret))
		}
		_, err := trust.Load(secret)
		hidden("Load", err)
		_, _, err = trust.Create(secret)
		hidden("Create", err)
	}
	for _, path := range []string{filepath.Join(t.TempDir(), "missing"), "a-job-whose-file-has-a-rather-long-name.yaml"} {
		if _, err := trust.Load(path); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("an ordinary path is not named: %v", err)
		}
	}
}

func TestSavedNodesInAnyEncoding(t *testing.T) {
	for _, e := range []encoding.Encoding{unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
		cmd := newCommand()
		saved, _ := e.NewEncoder().String(`{"nodes": [{}]}`)
		cmd.SetIn(strings.NewReader(saved))
		if nodes, err := new(globals).nodesFor(cmd, "-"); err != nil || len(nodes) != 1 {
			t.Errorf("%v: got %v, %v", e, nodes, err)
		}
	}
}

func TestCredentialsAsPowerShellSavesThem(t *testing.T) {
	t.Chdir(t.TempDir())
	secret, err := trust.Parse(trust.Generate())
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"token": "word\r\n", "ca": string(secret.CAPEM())} {
		saved, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		if err := os.WriteFile(name, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	g := globals{tokenFile: "token", cacert: "ca"}
	if token, err := g.token(); token != "word" {
		t.Errorf("the token is %q, %v", token, err)
	}
	if _, err := g.authority(); err != nil {
		t.Error(err)
	}
	var etcd cli.EtcdFlags
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	etcd.Add(flags)
	if err := flags.Parse([]string{"--etcd-password-file=token"}); err != nil {
		t.Fatal(err)
	}
	if access, err := etcd.Load(); access.Password != "word" {
		t.Errorf("the password is %q, %v", access.Password, err)
	}
}

func TestRunRefusesWhenAProbeFails(t *testing.T) {
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	if err := os.WriteFile(filepath.Join(bin, "cnmon"), []byte("#!/bin/sh\necho nonsense\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	root := newCommand()
	root.SetOut(io.Discard)
	var stderr strings.Builder
	root.SetErr(&stderr)
	// The preference keeps any real accelerator out of it.
	root.SetArgs([]string{"run", "--standalone", "--prefer", "mlu,cpu", "/bin/true"})
	err := root.ExecuteContext(t.Context())
	if said := stderr.String(); err == nil || !strings.Contains(said, "cnmon printed something unknown") || !strings.Contains(said, "--device cpu") {
		t.Errorf("got %v: %s", err, said)
	}
}
