package claim

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/visibility"
)

// The ids of a playbook's once_per claims are hashes under a salt, so that no one can test a guess
// against them. A key cannot be that salt, since a value must keep its claim when keys are rotated.
// The salt is drawn once, and is kept in a claim that never runs, sealed under each key that meets it.

const (
	salts      = "salt"
	signalSalt = "salt"
)

// SaltID names the claim that keeps a playbook's salt.
func SaltID(playbook string) ID { return ID{FirstRun: salts, Name: playbook} }

// Salt returns a playbook's salt, and draws it if there is none. It never draws a second:
// without a key to the first, there is no telling which values have been spent.
func (s Store) Salt(ctx context.Context, playbook string, keys *seal.Keys) (string, error) {
	id := SaltID(playbook)
	held, err := s.Read(ctx, id)
	if err == nil && held == nil {
		if err = s.drawSalt(ctx, id, keys); err == nil {
			held, err = s.Read(ctx, id)
		}
	}
	if err != nil {
		return "", err
	}
	if held == nil {
		return "", fmt.Errorf("claim %s is taken but cannot be read", id)
	}
	return held.openSalt(keys)
}

func (s Store) drawSalt(ctx context.Context, id ID, keys *seal.Keys) error {
	req, err := s.request(id, Holder{Salts: seal.UnderOthers(keys, rand.Text(), nil)}, noQueue, uuid.NewString(), forEver)
	if err == nil {
		err = visibility.StartUnlisted(ctx, s.Service, req)
	}
	if err != nil && !isTaken(err) {
		return fmt.Errorf("take claim %s: %w", id, err)
	}
	return nil
}

func (c *Claim) openSalt(keys *seal.Keys) (salt string, err error) {
	err = ErrNotAClaim
	for _, box := range slices.Backward(c.Holder.Salts) {
		if salt, err = box.Open(keys); err == nil {
			return salt, nil
		}
	}
	if errors.Is(err, seal.ErrWrongKey) {
		err = fmt.Errorf("%w. If that key is lost, `temporal workflow delete --workflow-id %s` forgets every value that has been spent", err, c.ID)
	}
	return "", fmt.Errorf("cannot tell which once_per values have been spent: %w", err)
}

// ResealSalt seals a playbook's salt, if it has one yet, under those of keys that do not open it.
func (s Store) ResealSalt(ctx context.Context, playbook string, keys *seal.Keys) error {
	held, err := s.Read(ctx, SaltID(playbook))
	if err != nil || held == nil {
		return err
	}
	salt, err := held.openSalt(keys)
	if err != nil {
		return err
	}
	for _, box := range seal.UnderOthers(keys, salt, held.Holder.Salts) {
		value, _ := json.Marshal(box) // bytes
		err = errors.Join(err, s.signal(ctx, held.ID, signalSalt, value))
	}
	return err
}

// DiscardSalt is Discard for a playbook's salt.
func (s Store) DiscardSalt(ctx context.Context, playbook string) error {
	return s.discard(ctx, salts, playbook)
}
