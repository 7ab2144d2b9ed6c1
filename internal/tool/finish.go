package tool

import (
	"fmt"
	"slices"

	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/playbook"
)

const maxErrorBytes = 1 << 10

// Finish makes a raw result fit to store, whatever kind of tool gave it: it
// takes the updates from the whole of the data, drops data that is too large,
// and masks the rest. secrets is the Set that was given to Build.
func (c Call) Finish(r Result, secrets *secret.Set) Result {
	var carried secret.Words
	if !r.OK {
		carried = c.shortSecrets(secrets)
	}
	data := r.Data.Value
	kept := len(lang.AppendJSON(nil, data)) <= MaxDataBytes
	if kept {
		secrets.Learn(data)
	}

	var secretPaths []string
	if r.OK {
		take := func(root string, updates []playbook.Update, named func(string) bool) *lang.Dict {
			var taken *lang.Dict
			for _, u := range updates {
				path, value := find(data, u)
				if value == nil {
					continue
				}
				if secret.Maskable(value) && (named(u.Name) || secret.Shaped(path)) {
					secrets.AddValue(value)
					secretPaths = append(secretPaths, path)
					r.Private.Masked = append(r.Private.Masked, root+"."+u.Name)
				}
				if taken == nil {
					taken = lang.NewDict()
				}
				taken.Set(u.Name, value)
			}
			return taken
		}
		r.Private.Env = take("env", c.Tool.EnvUpdates, c.secretEnv)
		r.Private.Slots = take("slots", c.Tool.SlotUpdates, secret.Shaped)
	}

	r.Data.Value = nil
	if kept {
		masked := secrets.Value(data)
		for _, path := range secretPaths {
			masked = secret.At(masked, path)
		}
		if len(carried) > 0 {
			masked = carried.Value(masked)
		}
		if r.Data.Value = masked; !lang.Equal(masked, data) {
			r.Private.Data.Value = data
		}
	} else {
		r.Truncated = fmt.Sprintf("its data is over %d KiB and was dropped", MaxDataBytes>>10)
	}
	if len(lang.AppendJSON(nil, []lang.Value{r.Private.Env.Clone(), r.Private.Slots.Clone()})) > MaxDataBytes {
		r.Private.Env, r.Private.Slots = nil, nil
		r.Truncated = fmt.Sprintf("its updates are over %d KiB and were dropped", MaxDataBytes>>10)
	}
	r.Error = Clip(carried.Text(secrets.Text(r.Error)), maxErrorBytes)
	known := len(secret.NewSet(c.Secrets...).Values()) // they come first, each once
	r.Private.Secrets = secret.Recent(nil).With(secrets.Values()[known:])
	return r
}

// shortSecrets returns those that this call carried, which a refusal may quote.
// built has yet to learn from the answer.
func (c Call) shortSecrets(built *secret.Set) secret.Words {
	var given secret.Set
	given.Learn(c.Args)
	if c.View != nil {
		given.Learn(c.View.Slots)
	}
	words := secret.Words{}
	words.Add(slices.Concat(c.ShortSecrets, built.Short(), given.Short()))
	return words
}

func find(data lang.Value, u playbook.Update) (path string, value lang.Value) {
	if value, _ = lang.Lookup(data, u.Path); value != nil || u.OrPath == "" {
		return u.Path, value
	}
	value, _ = lang.Lookup(data, u.OrPath)
	return u.OrPath, value
}
