package client_test

import (
	"testing"

	"github.com/offstage/offstage/internal/testkit/testserver"
)

func TestMain(m *testing.M) { testserver.Main(m) }
