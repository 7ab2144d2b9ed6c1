package workflows

import "github.com/offstage/offstage/client/wire"

// playbookVersion tells one edit of a playbook from another.
func (s *session) playbookVersion() string {
	hash := s.book.Snapshot.Hash
	return hash[:min(len(hash), 8)]
}

// addPlace adds the playbook's version, the caller and the checkpoint to the search attributes
// in want. Each upsert is a write to the visibility store, so the checkpoint
// changes only with the failed tool or once the call has ended.
func (s *session) addPlace(want map[string]string) {
	want[wire.AttrPlaybookVersion] = s.playbookVersion()
	// A hash is made once, since a later one could be under another key.
	if want[wire.AttrCaller] = s.attributes.Values[wire.AttrCaller]; want[wire.AttrCaller] == "" && s.engine.Caller() != "" {
		want[wire.AttrCaller] = s.Keys.Hashes(wire.Dialled(s.engine.Caller()))[0]
	}
	switch had, failed := s.attributes.Values, want[wire.AttrFailedTool]; {
	case s.ended(), failed != "" && failed != had[wire.AttrFailedTool]:
		want[wire.AttrCheckpoint] = s.engine.Result().Checkpoint
	case failed != "":
		want[wire.AttrCheckpoint] = had[wire.AttrCheckpoint]
	}
}
