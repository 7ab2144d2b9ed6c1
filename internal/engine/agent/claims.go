package agent

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/journal"
)

// claims names calls so that another history of the session, made by a reset,
// gives the same call the same name.
//
// The Nth sending of a request is claimed as "KEY-N", which is also the id of its
// approval. A request that is put to a person again, without having been sent,
// gets the id "KEY-N.2" and so on: a decision counts once, yet whichever of them
// is allowed, the claim is the same.
type claims struct {
	// Tallies count by a request's key. Highest is the largest N that any name has
	// had, and every N is above Floor, which is Highest as forget last found it.
	Tallies map[string]tally `json:"tallies"`
	Floor   int              `json:"floor"`
	Highest int              `json:"highest"`
	// Claimed lists the last claims of this history.
	Claimed []claimed `json:"claimed"`
	// Unsent lists the last claims that an approval or a decision has named, but
	// that this history has not sent.
	Unsent []string `json:"unsent"`
}

type tally struct {
	Sent int `json:"sent,omitempty"`
	// Asked counts the approvals since the last sending.
	Asked int `json:"asked,omitempty"`
}

type claimed struct {
	Name  string     `json:"name"`
	Point wire.Point `json:"point"`
	// Stands means that the call changed something, or may have.
	Stands bool `json:"stands,omitempty"`
}

func (c *claims) next(key string) int { return max(c.Tallies[key].Sent, c.Floor) + 1 }

// claim names the next sending of a request.
func (c *claims) claim(key string) string { return fmt.Sprintf("%s-%d", key, c.next(key)) }

// ask returns the id of a new approval.
func (c *claims) ask(key string) string {
	t, name := c.Tallies[key], c.claim(key)
	t.Asked++
	c.Tallies[key], c.Highest = t, max(c.Highest, c.next(key))
	c.suspect(name)
	if t.Asked == 1 {
		return name
	}
	return fmt.Sprintf("%s.%d", name, t.Asked)
}

// sent records the sending that claim named.
func (c *claims) sent(key string, at wire.Point, stands bool) {
	name, n := c.claim(key), c.next(key)
	c.Tallies[key], c.Highest = tally{Sent: n}, max(c.Highest, n)
	if len(c.Claimed) == maxClaims && c.Claimed[0].Stands && !c.Claimed[1].Stands {
		c.Claimed[0], c.Claimed[1] = c.Claimed[1], c.Claimed[0] // a reset must always see the latest that stands
	}
	c.Claimed = journal.AppendRecent(c.Claimed, claimed{name, at, stands}, maxClaims)
	c.Unsent = slices.DeleteFunc(c.Unsent, func(unsent string) bool { return unsent == name })
}

var approvalID = regexp.MustCompile(`^(([\w-]{1,64}-[0-9a-f]{20})-(\d{1,9}))(?:\.\d+)?$`)

// unawaited notes a decision to allow a call that is not waiting. A reset may have
// brought it from a history in which the call was sent.
func (c *claims) unawaited(id string) {
	if m := approvalID.FindStringSubmatch(id); m != nil {
		if n, _ := strconv.Atoi(m[3]); n >= c.next(m[2]) { // nine digits fit
			c.suspect(m[1])
		}
	}
}

// suspect notes a claim that another history may have sent.
func (c *claims) suspect(name string) {
	if !slices.Contains(c.Unsent, name) {
		c.Unsent = journal.AppendRecent(c.Unsent, name, maxClaims)
	}
}

// forget drops the tallies. No later name repeats an earlier one.
func (c *claims) forget() { c.Tallies, c.Floor = map[string]tally{}, c.Highest }
