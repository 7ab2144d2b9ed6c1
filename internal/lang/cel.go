package lang

import (
	"errors"
	"reflect"
	"strconv"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	celops "github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// CEL's own values and operators differ from Python's (a missing key is an
// error, maps have no order), so it sees only opaque boxes, the functions
// registered here, its conditional, and comprehensions used to bind a value.
// Trees are built directly, without CEL's parser or checker.

// machineVar is the one variable of every program.
const machineVar = "machine"

// box is any of our values as a CEL value.
type box struct{ value any }

var boxType = types.NewOpaqueType("offstage.Value")

func (b *box) ConvertToNative(reflect.Type) (any, error) { return nil, errors.ErrUnsupported }
func (b *box) ConvertToType(ref.Type) ref.Val            { return types.WrapErr(errors.ErrUnsupported) }
func (b *box) Equal(other ref.Val) ref.Val               { return types.Bool(other == b) }
func (b *box) Type() ref.Type                            { return boxType }
func (b *box) Value() any                                { return b.value }

// ResolveName makes the machine CEL's activation.
func (m *machine) ResolveName(name string) (any, bool) { return &m.boxed, name == machineVar }

// Parent is part of CEL's activation.
func (m *machine) Parent() cel.Activation { return nil }

const (
	truthFunction = "truth"
	applyFunction = "apply"
)

var celEnv = sync.OnceValues(func() (*cel.Env, error) {
	truth := func(args ...ref.Val) ref.Val { return types.Bool(Truthy(args[0].Value())) }
	return cel.NewCustomEnv(celFunction(truthFunction, truth), celFunction(applyFunction, apply))
})

func celFunction(name string, binding func(...ref.Val) ref.Val) cel.EnvOption {
	return cel.Function(name, cel.Overload(name, nil, cel.DynType), cel.SingletonFunctionBinding(binding))
}

// apply runs a builtin for CEL: it unboxes, charges, and turns a fault into CEL's error value.
// It takes the machine, the node that the call was made from, the builtin, and then its arguments.
func apply(args ...ref.Val) (result ref.Val) {
	defer func() {
		if r := recover(); r != nil {
			result = types.WrapErr(asFault(r))
		}
	}()
	m, _ := args[0].Value().(*machine)
	m.site, _ = args[1].Value().(*node)
	fn, _ := args[2].Value().(*builtin)
	m.charge(callCost)
	values := make([]Value, len(args)-3)
	for i, arg := range args[3:] {
		values[i] = arg.Value()
	}
	return &box{fn.run(m, fn.mustBind(fn.newCall(values, m.site.keywords)))}
}

// eval returns the value of n, or panics with a fault.
func (m *machine) eval(n *node) Value {
	if n.kind == literalNode {
		return n.value
	}
	m.site = n
	m.charge(n.weight)
	n.planOnce.Do(n.plan)
	out, _, err := n.program.Eval(m)
	if err != nil {
		panic(fault(err.Error()))
	}
	m.site = n
	return out.Value()
}

func (n *node) plan() {
	env, err := celEnv()
	if err == nil {
		l := lowering{ExprFactory: ast.NewExprFactory()}
		n.program, err = env.PlanProgram(ast.NewAST(l.lower(n), nil))
	}
	if err != nil {
		panic(err)
	}
}

// A lowering turns nodes into a CEL tree.
type lowering struct {
	ast.ExprFactory
	lastID int64
}

func (l *lowering) id() int64 {
	l.lastID++
	return l.lastID
}

func (l *lowering) lower(n *node) ast.Expr {
	switch n.kind {
	case literalNode:
		return l.constant(n.value)
	case nameNode:
		return l.call(opLoad, n)
	case andNode, orNode:
		// CEL's && and || give only booleans and forgive an error on one side.
		return l.let(l.lower(n.args[0]), func(left func() ast.Expr) ast.Expr {
			if n.kind == andNode {
				return l.branch(left(), l.lower(n.args[1]), left())
			}
			return l.branch(left(), left(), l.lower(n.args[1]))
		})
	case ifNode:
		otherwise := l.constant(undefined{n.source})
		if len(n.args) == 3 {
			otherwise = l.lower(n.args[2])
		}
		return l.branch(l.lower(n.args[0]), l.lower(n.args[1]), otherwise)
	case chainNode:
		return l.chain(n, l.lower(n.args[0]), 0)
	default:
		args := make([]ast.Expr, len(n.args))
		for i, arg := range n.args {
			args[i] = l.lower(arg)
		}
		return l.call(n.fn, n, args...)
	}
}

// chain lowers a < b < c from link i on, evaluating each operand at most once.
func (l *lowering) chain(n *node, left ast.Expr, i int) ast.Expr {
	right := l.lower(n.args[i+1])
	if i == len(n.links)-1 {
		return l.call(n.links[i], n, left, right)
	}
	return l.let(right, func(middle func() ast.Expr) ast.Expr {
		return l.branch(l.call(n.links[i], n, left, middle()), l.chain(n, middle(), i+1), l.constant(false))
	})
}

func (l *lowering) constant(v any) ast.Expr { return l.NewLiteral(l.id(), &box{v}) }

func (l *lowering) call(fn *builtin, site *node, args ...ast.Expr) ast.Expr {
	head := []ast.Expr{l.NewIdent(l.id(), machineVar), l.constant(site), l.constant(fn)}
	return l.NewCall(l.id(), applyFunction, append(head, args...)...)
}

func (l *lowering) branch(test, then, otherwise ast.Expr) ast.Expr {
	return l.NewCall(l.id(), celops.Conditional, l.NewCall(l.id(), truthFunction, test), then, otherwise)
}

// let names a value: it is the accumulator of a comprehension over nothing.
func (l *lowering) let(value ast.Expr, body func(use func() ast.Expr) ast.Expr) ast.Expr {
	name := "v" + strconv.FormatInt(l.id(), 10)
	use := func() ast.Expr { return l.NewIdent(l.id(), name) }
	nothing, never := l.NewList(l.id(), nil, nil), l.NewLiteral(l.id(), types.False)
	return l.NewComprehension(l.id(), nothing, "unused", name, value, never, use(), body(use))
}
