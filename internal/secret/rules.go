// Package secret decides what is a secret, and masks it.
package secret

import (
	"slices"
	"strings"
)

// Rules say what is a secret in one playbook. They are part of its snapshot, since
// idempotency keys depend on them. The zero Rules are the first release's, which go by Shaped alone.
type Rules struct {
	// Edition counts the changes to the guess from a name.
	Edition int `json:"edition,omitempty"`
	// Secrets and NotSecrets overrule the guess for a name, and Slots for a slot's.
	Secrets    []string        `json:"secrets,omitempty"`
	NotSecrets []string        `json:"not_secrets,omitempty"`
	Slots      map[string]bool `json:"slots,omitempty"`
}

// Default are the Rules of a playbook that says nothing of secrets.
var Default = Rules{Edition: 1}

// Kind is what a name says of its value.
type Kind int

const (
	// Plain is no secret, unless it holds a card number.
	Plain Kind = iota
	// Public is no secret, even if it passes for a card number.
	Public
	// Credential is a secret that may be renewed, and so is no part of what a request asks for.
	Credential
	// Personal is a caller's secret: with another one, it is another request.
	Personal
)

// Secret reports whether k is masked.
func (k Kind) Secret() bool { return k >= Credential }

// KnowsCallers reports whether r tells a caller's secrets from credentials, and finds them however they are said.
func (r Rules) KnowsCallers() bool { return r.Edition > 0 }

// Field returns the Kind of a field, an argument or a URL's parameter.
func (r Rules) Field(name string) Kind {
	switch {
	case !r.KnowsCallers() && Shaped(name):
		return Credential
	case !r.KnowsCallers():
		return Plain
	case listed(r.Secrets, name):
		return secretKind(name)
	case listed(r.NotSecrets, name):
		return Public
	}
	return guess(name)
}

// Slot returns the Kind of a slot, whose name may follow an entity and a colon.
func (r Rules) Slot(key string) Kind {
	if !r.KnowsCallers() {
		return r.Field(key)
	}
	name := key[strings.IndexByte(key, ':')+1:]
	kind := r.Field(name)
	if isSecret, said := r.Slots[name]; said && !isSecret {
		return Public
	} else if said {
		kind = secretKind(name)
	}
	if kind == Credential && holds(slices.Collect(words(name)), passwords) {
		return Personal // a backend's password may be renewed, but one in a slot is the caller's
	}
	return kind
}

// Reveals reports whether the playbook itself says that a slot is no secret.
func (r Rules) Reveals(key string) bool {
	name := key[strings.IndexByte(key, ':')+1:]
	if isSecret, said := r.Slots[name]; said {
		return !isSecret
	}
	return listed(r.NotSecrets, name)
}

// withSlots returns rules that take any field for a slot, as an input's are.
func (r Rules) withSlots() Rules {
	r.Secrets, r.NotSecrets = slices.Clone(r.Secrets), slices.Clone(r.NotSecrets)
	//workflowcheck:ignore the order of these lists does not show
	for name, isSecret := range r.Slots {
		if isSecret {
			r.Secrets = append(r.Secrets, name)
		} else {
			r.NotSecrets = append(r.NotSecrets, name)
		}
	}
	return r
}

// Path returns the Kind of what a lang.Lookup path leads to.
func (r Rules) Path(path string) Kind {
	if !r.KnowsCallers() {
		return r.Field(path)
	}
	kind := Plain
	for name := range strings.SplitSeq(path, ".") {
		kind = r.member(kind, name, r.Field(name))
	}
	return kind
}

// member returns the Kind of a field, which is kind by itself, in an object of the given
// Kind. A card's brand and last four digits are no secret, but all of a credential is.
func (r Rules) member(of Kind, name string, kind Kind) Kind {
	switch {
	case of == Credential:
		return of
	case of != Personal || kind.Secret():
		return kind
	case listed(r.NotSecrets, name) || describes(slices.Collect(words(name))):
		return Public
	}
	return of
}

func secretKind(name string) Kind {
	if guess(name) == Credential {
		return Credential
	}
	return Personal
}

// listed ignores an entity before the name.
func listed(names []string, name string) bool {
	name = name[strings.IndexByte(name, ':')+1:]
	return slices.ContainsFunc(names, func(other string) bool { return SameName(name, other) })
}

// SameName reports whether two names differ only in case and in what parts their words.
func SameName(a, b string) bool { return strings.EqualFold(joined.Replace(a), joined.Replace(b)) }

var joined = strings.NewReplacer("_", "", "-", "", " ", "")
