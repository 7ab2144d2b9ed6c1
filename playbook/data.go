package playbook

// Data is a value in a YAML or JSON file, which knows where it is written.
type Data struct {
	file string
	node *node
}

// ReadData reads any YAML or JSON file by the same rules and within the same
// limits as a playbook. With an error among the diagnostics, the Data is null.
func ReadData(path string) (Data, Diagnostics) { return readData(path, (*document).open) }

// ParseData is ReadData for a file that has been read.
func ParseData(path string, data []byte) (Data, Diagnostics) {
	return readData(path, func(d *document) *node { return d.read(data) })
}

func readData(path string, read func(*document) *node) (Data, Diagnostics) {
	d := document{report: report{file: path}}
	root := read(&d)
	if root == nil || d.failed {
		root = &node{position: fileStart}
	}
	return Data{path, root}, d.sorted()
}

// Value returns d as a JSON value.
func (d Data) Value() Value { return d.node.value() }

// Key returns the nearest key that d is written under.
func (d Data) Key() string { return d.node.key }

// Text returns a scalar as it is written.
func (d Data) Text() string { return d.node.text }

// IsNull reports whether d is null or left blank.
func (d Data) IsNull() bool { return d.node.kind == nullNode }

// IsList reports whether d is a list.
func (d Data) IsList() bool { return d.node.kind == listNode }

// IsMapping reports whether d is a mapping.
func (d Data) IsMapping() bool { return d.node.kind == mapNode }

// Children returns a list's items or a mapping's values, in written order.
func (d Data) Children() []Data {
	children := make([]Data, len(d.node.children))
	for i, child := range d.node.children {
		children[i] = Data{d.file, child}
	}
	return children
}

// Mistake returns an error that points at d.
func (d Data) Mistake(code, message string) Diagnostic {
	return Diagnostic{d.file, d.node.line, d.node.column, SeverityError, code, message}
}

// KeyMistake returns an error that points at d's key.
func (d Data) KeyMistake(code, message string) Diagnostic {
	return Diagnostic{d.file, d.node.keyAt.line, d.node.keyAt.column, SeverityError, code, message}
}

// WrongType returns the error for a d that is not what want describes.
func (d Data) WrongType(want string) Diagnostic { return d.Mistake("type", d.node.mustBe(want)) }
