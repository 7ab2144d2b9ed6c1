package journal

import "slices"

// Merge makes the changes that turned a copy of before into after.
func (fs *Failures) Merge(before, after Failures) {
	for _, f := range before {
		if !after.Has(f.Key) {
			fs.Mend(f.Key)
		}
	}
	for _, f := range after {
		if !slices.ContainsFunc(before, func(old failure) bool { return old.Key == f.Key && old.Point == f.Point }) {
			fs.Add(f.Key, f.Failure)
		}
	}
}
