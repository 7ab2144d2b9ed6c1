package lang

var (
	caseSensitive = optional("case_sensitive", false)
	attribute     = optional("attribute", nil)
)

// filters have Jinja's names, parameters and defaults, but for timeFilters, which it lacks.
var filters = map[string]*builtin{
	"default": define(withDefault, optional("default_value", ""), optional("boolean", false)),
	"length":  unary((*machine).length),
	"tojson":  define(toJSON, optional("indent", nil)),

	"capitalize": onText((*machine).capitalize),
	"format":     variadic(formatFilter),
	"lower":      onText((*machine).lower),
	"replace":    define(replaceFilter, required("old"), required("new"), optional("count", nil)),
	"safe":       unary((*machine).text),
	"string":     unary((*machine).text),
	"title":      onText((*machine).title),
	"trim":       define(trim, optional("chars", nil)),
	"truncate": define(truncate,
		optional("length", int64(255)), optional("killwords", false), optional("end", "..."), optional("leeway", nil)),
	"upper":     onText((*machine).upper),
	"urlencode": unary((*machine).urlencode),

	"abs":   unary(absolute),
	"float": define(floatFilter, optional("default", 0.0)),
	"int":   define(intFilter, optional("default", int64(0)), optional("base", int64(10))),
	"round": define(round, optional("precision", int64(0)), optional("method", "common")),

	"date":     spoken("date", true),
	"shift":    define(shift, optional("days", int64(0)), optional("hours", int64(0)), optional("minutes", int64(0))),
	"strftime": define(strftimeFilter, required("format"), optional("language", nil)),
	"time":     spoken("time", true),
	"timezone": define(timezoneFilter, optional("zone", nil)),

	"first":      unary(func(m *machine, v Value) Value { return m.end(v, 0) }),
	"join":       define(join, optional("d", ""), attribute),
	"last":       unary(func(m *machine, v Value) Value { return m.end(v, -1) }),
	"list":       unary((*machine).items),
	"max":        define(extremeFilter(greater), caseSensitive, attribute),
	"min":        define(extremeFilter(less), caseSensitive, attribute),
	"reject":     variadic(selection{keep: false}.run),
	"rejectattr": variadic(selection{keep: false, byAttribute: true}.run),
	"reverse":    unary(reverse),
	"select":     variadic(selection{keep: true}.run),
	"selectattr": variadic(selection{keep: true, byAttribute: true}.run),
	"sort":       define(sortFilter, optional("reverse", false), caseSensitive, attribute),
	"sum":        define(sum, attribute, optional("start", int64(0))),
	"unique":     define(unique, caseSensitive, attribute),
}

// These refer to the table they are in, which its initializer may not do.
func init() {
	filters["count"] = filters["length"]
	filters["d"] = filters["default"]
	filters["map"] = variadic(mapFilter)
}

func withDefault(_ *machine, c call) Value {
	if is[undefined](c.subject) || Truthy(c.args[1]) && !Truthy(c.subject) {
		return c.args[0]
	}
	return c.subject
}
