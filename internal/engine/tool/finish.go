package tool

import (
	"fmt"
	"slices"

	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/playbook"
)

const maxErrorBytes = 1 << 10

// Finish makes a raw result fit to store, whatever kind of tool gave it: it reads
// the status, takes the updates from the whole of the data, drops data that is too
// large, and masks the rest. secrets is the Set that was given to Build.
func (c Call) Finish(r Result, secrets *secret.Set) Result {
	if r = c.readStatus(r); c.Shared != nil {
		r.Generation = c.Shared.Generation
	}
	carried := secret.Words{}
	if !r.OK {
		carried = c.shortSecrets(secrets)
	}
	carried.Add(c.Lent)
	known := len(secret.NewSet(c.Secrets...).Values()) // secrets lists these first
	sent := slices.Clone(secrets.Under(c.Masking).Values()[known:])
	data := r.Data.Value
	kept := len(lang.AppendJSON(nil, data)) <= MaxDataBytes
	if kept {
		secrets.Learn(data)
	}

	u := updater{data: data, secrets: secrets}
	if r.OK {
		r.Private.Env = u.take("env", c.Tool.EnvUpdates, c.secretEnv)
		r.Private.Slots = u.take("slots", c.Tool.SlotUpdates, func(name string) bool { return c.Masking.Slot(name).Secret() })
		r.Private.Masked = u.masked
	}

	r.Data.Value = nil
	if kept {
		masked := secrets.Value(data)
		for _, path := range u.secretPaths {
			masked = secret.At(masked, path)
		}
		if len(carried) > 0 {
			masked = carried.Value(masked)
		}
		if own := c.callersShortSecrets(); r.OK && len(own) > 0 {
			masked = own.Echoes(masked)
		}
		if r.Data.Value = masked; !lang.Equal(masked, data) {
			if r.Source != "" { // it has the same secrets, however short or escaped
				r.Data.Value = secret.At(masked, r.Source)
			}
			r.Private.Data.Value = c.withoutEchoes(data, sent)
		}
	} else {
		r.Truncated = fmt.Sprintf("its data is over %d KiB and was dropped", MaxDataBytes>>10)
	}
	if len(lang.AppendJSON(nil, []lang.Value{r.Private.Env.Clone(), r.Private.Slots.Clone()})) > MaxDataBytes {
		r.Private.Env, r.Private.Slots = nil, nil
		r.Truncated = fmt.Sprintf("its updates are over %d KiB and were dropped", MaxDataBytes>>10)
	}
	r.Source, r.Error = "", Clip(carried.Text(secrets.Text(r.Error)), maxErrorBytes)
	r.Private.Secrets = secret.Recent(nil).With(secrets.Values()[known:])
	return r
}

// withoutEchoes keeps an agent from being lent the credentials that the worker sent for it.
func (c Call) withoutEchoes(data lang.Value, sent []string) lang.Value {
	if c.Caller == nil || !c.Masking.KnowsCallers() {
		return data
	}
	return secret.NewSet(sent...).Substitute(data)
}

// inconclusive are the statuses of a backend that broke part of the way through, and
// of a proxy that lost its answer.
var inconclusive = []int{500, 502, 504}

// readStatus says what a failure's status tells of whether the backend acted.
func (c Call) readStatus(r Result) Result {
	switch {
	case r.OK || r.Unsent || r.Unknown:
	case slices.Contains(c.Tool.Refused, r.Status):
		r.Refused = true
	case slices.Contains(inconclusive, r.Status) && !c.Tool.Safe():
		r.Unknown, r.Error = true, unknownPrefix+r.Error
	}
	return r
}

// shortSecrets returns those that this call carried, which a refusal may quote.
// built must hold only what Build put in it.
func (c Call) shortSecrets(built *secret.Set) secret.Words {
	given := secret.NewSet().Under(c.Masking)
	given.Learn(c.Args)
	if c.View != nil {
		given.Learn(c.View.Slots)
	}
	words := secret.Words{}
	words.Add(slices.Concat(c.ShortSecrets, built.Short(), given.Short()))
	return words
}

// callersShortSecrets returns those that this call carried and that are no env value.
func (c Call) callersShortSecrets() secret.Words {
	words := secret.Words{}
	if c.Masking.KnowsCallers() {
		words.Add(c.ShortSecrets)
	}
	for _, value := range lang.Field[*lang.Dict](c.Scope, "env").All() {
		delete(words, lang.Text(value))
	}
	return words
}

// updater takes a tool's updates from the data of its answer.
type updater struct {
	data    lang.Value
	secrets *secret.Set
	// For each update that took a secret: where it is in data, and its name for Private.Masked.
	secretPaths, masked []string
}

// take returns the values that updates find, or nil if they find none.
func (u *updater) take(root string, updates []playbook.Update, isSecret func(name string) bool) *lang.Dict {
	taken := lang.NewDict()
	for _, update := range updates {
		path, value := find(u.data, update)
		if value == nil {
			continue
		}
		if secret.Maskable(value) && (isSecret(update.Name) || u.secrets.Rules().Path(path).Secret()) {
			u.secrets.AddValue(value)
			u.secretPaths, u.masked = append(u.secretPaths, path), append(u.masked, root+"."+update.Name)
		}
		taken.Set(update.Name, value)
	}
	if taken.Len() == 0 {
		return nil
	}
	return taken
}

func find(data lang.Value, u playbook.Update) (path string, value lang.Value) {
	if value, _ = lang.Lookup(data, u.Path); value != nil || u.OrPath == "" {
		return u.Path, value
	}
	value, _ = lang.Lookup(data, u.OrPath)
	return u.OrPath, value
}
