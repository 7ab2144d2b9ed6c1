// Package zone finds time zones in a copy of the IANA database, which is in the public domain.
// time.LoadLocation prefers the host's files, so two workers could disagree on what day it is.
package zone

//go:generate cp $GOROOT/lib/time/zoneinfo.zip .

import (
	"archive/zip"
	_ "embed"
	"io/fs"
	"strings"
	"sync"
	"time"
)

//go:embed zoneinfo.zip
var archive string

var database = sync.OnceValue(func() fs.FS {
	files, _ := zip.NewReader(strings.NewReader(archive), int64(len(archive))) // the tests read it
	return files
})

// Find returns the zone with an IANA name, such as Europe/Madrid.
func Find(name string) (*time.Location, bool) {
	data, err := fs.ReadFile(database(), name)
	if err != nil {
		return nil, false
	}
	found, err := time.LoadLocationFromTZData(name, data)
	return found, err == nil
}
