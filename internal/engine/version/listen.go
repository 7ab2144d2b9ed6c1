package version

// ListensWhileWorking reports whether words are judged while a tool runs, and an interrupt cuts the work short.
func (v Version) ListensWhileWorking() bool { return v >= 2 }
