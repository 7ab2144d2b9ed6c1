package console

// routeCalls adds the routes of the Calls and Overview pages.
func (c *console) routeCalls() {}
