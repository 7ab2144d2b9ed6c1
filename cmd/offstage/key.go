package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/offstage/offstage/internal/secret/seal"
)

// defaultDataDir is where dev keeps its database and its key.
const defaultDataDir = ".offstage"

func (a *app) keygenCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "keygen",
		Short: "Print a new key for OFFSTAGE_KEY",
		Long: `Print a new key for OFFSTAGE_KEY.

The key seals what sessions store, and a session cannot go on
without it. To rotate, put the new key first: OFFSTAGE_KEY=NEW,OLD.`,
		Args: takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintln(a.stdout, seal.NewKey())
			return err
		},
	}
}

func keyPath(dir string) string { return filepath.Join(dir, "key") }

// keptKey returns the key that dev keeps in dir, or "" if there is none.
func keptKey(dir string) (string, error) {
	data, err := os.ReadFile(keyPath(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("read the kept key: %w", err)
	}
	key := strings.TrimSpace(string(data))
	if _, err := seal.ParseKeys(key); err != nil {
		return "", fmt.Errorf("%s does not hold a key; restore it, or delete the folder to start afresh", keyPath(dir))
	}
	return key, nil
}

// devKey returns OFFSTAGE_KEY, else the key kept in dir, which it makes if need
// be. The caller must have dir to itself, as a running server ensures.
func (a *app) devKey(dir string) (string, error) {
	if a.key() != "" {
		return a.key(), nil
	}
	if key, err := keptKey(dir); key != "" || err != nil {
		return key, err
	}
	key := seal.NewKey()
	f, err := os.OpenFile(keyPath(dir), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		_, err = fmt.Fprintln(f, key)
		err = errors.Join(err, f.Sync(), f.Close()) // the database that it opens is synced too
	}
	if err != nil {
		return "", fmt.Errorf("keep a key: %w", err)
	}
	return key, nil
}
