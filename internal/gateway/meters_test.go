package gateway

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPlaybookLabelsAreBounded(t *testing.T) {
	m := meters{playbooks: map[string]bool{}}
	for i := range maxPlaybooks {
		require.Equal(t, strconv.Itoa(i), m.playbook(strconv.Itoa(i)))
	}
	require.Equal(t, other, m.playbook("one more"))
	require.Equal(t, "0", m.playbook("0"))
}
