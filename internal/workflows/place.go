package workflows

import "github.com/offstage/offstage/client/wire"

// playbookVersion tells one edit of a playbook from another.
func (s *session) playbookVersion() string {
	hash := s.book.Snapshot.Hash
	return hash[:min(len(hash), 8)]
}

// addPlace adds the playbook's version and the checkpoint to the search attributes
// in want. Each upsert is a write to the visibility store, so the checkpoint
// changes only with the failed tool or once the call has ended.
func (s *session) addPlace(want map[string]string) {
	want[wire.AttrPlaybookVersion] = s.playbookVersion()
	switch had, failed := s.attributes.Values, want[wire.AttrFailedTool]; {
	case s.ended(), failed != "" && failed != had[wire.AttrFailedTool]:
		want[wire.AttrCheckpoint] = s.engine.Result().Checkpoint
	case failed != "":
		want[wire.AttrCheckpoint] = had[wire.AttrCheckpoint]
	}
}
