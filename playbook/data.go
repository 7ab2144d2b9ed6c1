package playbook

import "github.com/offstage/offstage/internal/lang"

// ReadData reads any YAML or JSON file as a JSON value, by the same rules and
// within the same limits as a playbook.
func ReadData(path string) (lang.Value, Diagnostics) {
	d := document{report: report{file: path}}
	data, err := readFile(path)
	if err != nil {
		d.errorf(fileStart, "unreadable", "cannot read the file: %v", err)
		return nil, d.sorted()
	}
	root := d.read(data)
	if root == nil || d.failed {
		return nil, d.sorted()
	}
	return root.value(), d.sorted()
}
