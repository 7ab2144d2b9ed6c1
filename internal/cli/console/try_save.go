package console

import (
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"

	"github.com/offstage/offstage/internal/cli/scenario"
)

var scenarioName = regexp.MustCompile(`^[\pL\pN][\pL\pN_-]{0,79}$`)

type savedScenario struct {
	scenario.Exported
	// Path is empty for a playbook whose file is not here. The browser then saves the scenario.
	Path string `json:"path,omitempty"`
}

// save exports a call, into the folder "scenarios" beside its playbook's file.
func (c *console) save(r *http.Request) (any, error) {
	asked, err := decode[struct{ Name string }](r)
	if err != nil {
		return nil, err
	}
	if !scenarioName.MatchString(asked.Name) {
		return nil, refuse(http.StatusBadRequest, "A scenario's name takes up to 80 letters, digits, hyphens and underscores.")
	}
	ctx, id := r.Context(), r.PathValue("id")
	state, err := c.Client.Session(id).Settled(ctx)
	if err != nil {
		return nil, err
	}
	files := c.Files.list()
	i := indexOf(files, state.Playbook)
	if i < 0 {
		exported, err := c.Export(ctx, id, scenario.ExportOptions{})
		return savedScenario{Exported: exported}, err
	}

	file := files[i]
	folder := filepath.Join(filepath.Dir(file.Path), "scenarios")
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return nil, err
	}
	if file.text != "" {
		if err := create(file.Path, file.text); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	saved := savedScenario{Path: filepath.Join(folder, asked.Name+".yaml")}
	if saved.Exported, err = c.Export(ctx, id, scenario.ExportOptions{Playbook: file.Path, Folder: folder}); err != nil {
		return nil, err
	}
	if err = create(saved.Path, saved.YAML); errors.Is(err, fs.ErrExist) {
		err = refuse(http.StatusConflict, "%s exists already. Choose another name.", saved.Path)
	}
	return saved, err
}

// create never replaces a file.
func create(path, text string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return errors.Join(err, f.Close())
}
