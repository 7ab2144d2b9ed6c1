package client_test

import (
	"testing"

	"github.com/offstage/offstage/internal/testserver"
)

func TestMain(m *testing.M) { testserver.Main(m) }
