"""Making classes: the `class` statement, inheritance, and the kinds whose members are generated."""

import ast
import builtins
import sys
from collections.abc import Sequence
from functools import partial

from codescan.analysis import (
    attributes,
    calls,
    classes,
    conditions,
    containers,
    escape,
    expressions,
    functions,
    iteration,
    operators,
    scopes,
    text,
)
from codescan.analysis.concrete import NotKnown, the_known
from codescan.analysis.lattice import join
from codescan.analysis.library.registry import MODELS, model
from codescan.analysis.machine import Machine
from codescan.analysis.syntax import copied, per_node
from codescan.analysis.values import (
    ABSENT,
    ATOMS,
    UNKNOWN,
    Bound,
    Class,
    Function,
    Handle,
    Instance,
    Keywords,
    Marker,
    Ref,
    Scope,
    Value,
    all_items,
    element,
    is_exact,
    leading,
    options,
    present_options,
)
from codescan.holes import ANY

CLASS = "<class>"
FIELDS = "<fields>"
"""The annotated names of a class, in order."""
MEMBERS = "<members>"
_GENERATED = "<generated fields>"
EXCEPTION = Ref("exception")
EXCEPTIONS = frozenset(
    name for name, value in vars(builtins).items() if isinstance(value, type) and issubclass(value, BaseException)
)

_NO_BEHAVIOUR = frozenset({"builtins.object", "abc.ABC", "typing.Generic", "typing.Protocol"})
_ENUMS = frozenset({"enum.Enum", "enum.StrEnum", "enum.IntEnum"})
_MIXINS = frozenset({"builtins.str", "builtins.int", "enum.StrEnum", "enum.IntEnum"})
DATA_TYPES = frozenset(Ref(f"builtins.{name}") for name in ("str", "int", "list", "tuple", "dict"))
_NAMED_TUPLE = Ref("typing.NamedTuple")
_TYPED_DICT = Ref("typing.TypedDict")
# Python calls these where the interpreter does not look for them.
_UNSEEN_HOOKS = frozenset(
    """__new__ __getattribute__ __setattr__ __delattr__ __del__ __get__ __set__ __delete__ __set_name__ __missing__
    __index__ __int__ __float__ __init_subclass__ __class_getitem__ __await__
    __mro_entries__ __instancecheck__ __subclasscheck__ __length_hint__ __dir__ __buffer__ _missing_""".split()
)
COMPARISONS = ("__hash__", "__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__")
"""Sets, dicts and sorting call these unseen too, but that says nothing of the instance's other methods."""
_CLASS_HOOKS = ("__init_subclass__", "__class_getitem__")


@per_node
def _mangled_body(node: ast.ClassDef) -> list[ast.stmt]:
    def private(child: ast.AST) -> list[str]:
        names = ((field, getattr(child, field, None)) for field in ("attr", "id", "name", "arg"))
        return [f for f, name in names if isinstance(name, str) and name.startswith("__") and not name.endswith("__")]

    if not any(private(child) for statement in node.body for child in ast.walk(statement)):
        return node.body
    body: list[ast.stmt] = copied(node.body)
    for child in (child for statement in body for child in ast.walk(statement)):
        for field in private(child) if not isinstance(child, ast.keyword) else ():
            setattr(child, field, f"_{node.name.lstrip('_')}{getattr(child, field)}")
    return body


def class_def(m: Machine, node: ast.ClassDef, scope: Scope) -> None:
    decorators = [(decorator, m.eval(decorator, scope)) for decorator in node.decorator_list]
    bases, keywords = expressions.arguments(m, node.bases, node.keywords, scope)
    functions.evaluate_type_parameters(m, node, scope)
    body = m.adopt(Scope("class", {}, node, scope))
    if m.unit.may_declare:
        scopes.declare(node, body.slots)
    statements = _mangled_body(node) if m.unit.may_have_private_names else node.body
    m.run(statements, body)
    annotated = [line.target for line in statements if isinstance(line, ast.AnnAssign) and not _is_class_variable(line)]
    fields = tuple(target.id for target in annotated if isinstance(target, ast.Name))
    m.node = node
    cls = m.combine(bases, lambda *chosen: create(m, chosen, dict(body.members()) | {FIELDS: fields}, keywords))
    m.write(body, CLASS, cls)
    scopes.bind(m, scope, node.name, functions.decorate(m, decorators, cls))


def _is_class_variable(line: ast.AnnAssign) -> bool:
    return "ClassVar" in ast.unparse(line.annotation)


def _as_ancestor(base: Value) -> Value:
    if type(base) is Ref and base.name.removeprefix("builtins.") in EXCEPTIONS - {"KeyError"}:
        return EXCEPTION
    return base if type(base) in (Class, Ref) else UNKNOWN


def _linearise(bases: Sequence[Value]) -> tuple[Value, ...]:
    """C3, as Python orders a class's ancestors."""
    lines = [classes.lineage(base) if type(base) is Class else [base] for base in bases] + [list(bases)]
    order = []
    while lines := [line for line in lines if line]:
        heads = (line[0] for line in lines if not any(line[0] in other[1:] for other in lines))
        order.append(head := next(heads, lines[0][0]))
        lines = [[cls for cls in line if cls != head] for line in lines]
    return tuple(order)


def acts_unseen(name: str, value: Value) -> bool:
    """Whether a class attribute is a hook or a descriptor, which Python calls where the interpreter does not."""
    return name in _UNSEEN_HOOKS or any(type(o) is Instance and classes.is_open(o) for o in options(value))


def shell(bases: Sequence[Value], attributes: dict[str, Value], node: object = None) -> Class:
    """A class with its ancestry, before anything that making it would run."""
    ancestors = [_as_ancestor(base) for base in bases if not (type(base) is Ref and base.name in _NO_BEHAVIOUR)]
    names = {base.name for base in ancestors if type(base) is Ref}
    understood = _ENUMS | _MIXINS if names & _ENUMS else {_NAMED_TUPLE.name, _TYPED_DICT.name}
    slots = {name: value for name, value in attributes.items() if type(value) is not Marker}
    lineage = _linearise(ancestors)
    owners = [slots, *(base.slots for base in lineage if type(base) is Class)]
    if not any(name.startswith("__") and type(value) not in ATOMS for owner in owners for name, value in owner.items()):
        understood = understood | {data_type.name for data_type in DATA_TYPES}
    elif not names & _ENUMS:  # With special methods of its own, it no longer is just its built-in value.
        names |= {base.name for base in lineage if base in DATA_TYPES}
    unknown_base = UNKNOWN in ancestors or any(f"{name}.__init__" not in MODELS for name in names - understood)
    if unknown_base or any(acts_unseen(name, value) for name, value in slots.items()):
        slots[classes.OPEN] = True
    return Class("class", slots | {classes.ANCESTORS: lineage}, node)


def create(m: Machine, bases: Sequence[Value], attributes: dict[str, Value], keywords: Keywords) -> Value:
    m.has_classes = True
    m.spend(len(bases) * sum(len(classes.lineage(base)) for base in bases if type(base) is Class))
    cls = m.adopt(shell([element(base) for base in bases], attributes, m.node))
    family = classes.lineage(cls)
    escape.escape(m, tuple(base for base in bases if type(base) is not Class and classes.OPEN in cls.slots))
    metaclass = keywords.get("metaclass")
    if metaclass is not None and metaclass != Ref("abc.ABCMeta"):
        m.write(cls, classes.OPEN, True)
        calls.call_unknown(m, (cls,), keywords)
        return join(m, (cls, UNKNOWN))
    if any(map(_may_use_subclasses, bases)):
        escape.escape(m, cls)
    hooks = [hook for name in _CLASS_HOOKS for hook in classes.inherited(family, name) if hook is not ABSENT]
    if hooks:
        calls.call_unknown(m, (cls, *hooks), keywords)
    if _NAMED_TUPLE in family and _GENERATED not in cls.slots:
        cls.slots[_GENERATED] = cls.slots.get(FIELDS, ())
    if any(type(base) is Ref and base.name in _ENUMS for base in family):
        _make_members(m, cls, any(type(base) is Ref and base.name in _MIXINS for base in family))
    return cls


def _may_use_subclasses(base: Value) -> bool:
    """Whether a library could find and call a subclass that it was never handed, as a test runner does."""
    if type(base) is not Ref:
        return type(base) is not Class
    root = base.name.partition(".")[0]
    return root == "unittest" or (root not in sys.stdlib_module_names and base != EXCEPTION)


def _make_members(m: Machine, cls: Class, is_also_data: bool) -> None:
    members: list[Instance] = []
    for name, value in cls.members():
        if not name.startswith("_") and type(value) not in (Function, Handle):
            # A second name for the same value is only an alias.
            twins = [(member, conditions.equal(m, member.slots["value"], value)) for member in members]
            if alias := next((member for member, is_same in twins if is_same), None):
                cls.slots[name] = alias
                continue
            name_read = join(m, [name, *(member.slots["name"] for member, is_same in twins if is_same is None)])
            m.spend(len(twins))
            slots = {"name": name_read, "value": value, classes.MEMBER: True}
            members.append(
                m.adopt(Instance("instance", slots | ({classes.DATA: value} if is_also_data else {}), m.node, cls))
            )
            cls.slots[name] = members[-1]
    cls.slots[MEMBERS] = tuple(members)
    if "__init__" in cls.slots or classes.OPEN in cls.slots:
        escape.escape(m, (cls, *members))


def member_text(m: Machine, member: Instance) -> Value:
    named = text.concat(m, (getattr(member.link.node, "name", ANY), ".", text.to_text(m, member.slots["name"])))
    if classes.DATA not in member.slots:
        return named
    # How an enum that mixes in str is formatted has changed between Python versions.
    value = text.to_text(m, member.slots[classes.DATA])
    return value if Ref("enum.StrEnum") in classes.lineage(member.link) else join(m, (named, value))


def made_specially(m: Machine, cls: Class, args: Sequence[Value], keywords: Keywords) -> Value:
    """The result of calling an enum, a named tuple, a TypedDict or a plain subclass of a built-in type, or ABSENT."""
    family = classes.lineage(cls)
    if _TYPED_DICT in family:
        return calls.call(m, Ref("builtins.dict"), args, keywords)
    if MEMBERS in cls.slots and args:
        members = [element(member) for member in all_items(cls.slots[MEMBERS])]
        wanted = element(args[0])
        possible = [
            o for x in members for o in options(x) if conditions.equal(m, o.slots["value"], wanted) is not False
        ]
        return operators.either(m, possible)
    if _NAMED_TUPLE in family and not classes.is_open(cls):
        instance = m.adopt(Instance("instance", {}, m.node, cls))
        instance.slots[classes.DATA] = _set_fields(m, instance, *args, **keywords)
        return instance
    data_type = next((base for base in family if base in DATA_TYPES), None)
    if data_type is not None and not classes.is_open(cls):
        return m.adopt(Instance("instance", {classes.DATA: calls.call(m, data_type, args, keywords)}, m.node, cls))
    return ABSENT


@model("dataclasses", "<init>", splits=False)
def _initialise(m: Machine, instance: Value, /, *args: Value, **keywords: Value) -> None:
    def initialise(instance: Value) -> None:
        if type(instance) is not Instance:
            calls.call_unknown(m, (instance, *args), keywords)
            return
        _set_fields(m, instance, *args, **keywords)
        if (hook := classes.special(m, instance, "__post_init__")) is not None:
            calls.call(m, hook, [], {})

    m.each(instance, initialise)


def field_names(cls: Class) -> tuple[str, ...]:
    family = [ancestor for ancestor in reversed(classes.lineage(cls)) if type(ancestor) is Class]
    shapes = [shape for ancestor in family for shape in options(ancestor.slots.get(_GENERATED, ()))]
    return tuple(dict.fromkeys(name for shape in shapes if shape is not ABSENT for name in shape))


def _set_fields(m: Machine, instance: Instance, /, *args: Value, **keywords: Value) -> tuple[Value, ...]:
    family = [cls for cls in classes.lineage(instance.link) if type(cls) is Class]
    pending = list(args[: leading(args)])[::-1]
    uncounted = [element(item) for item in args[leading(args) :]] + ([keywords[ANY]] if ANY in keywords else [])
    values = []
    for name in field_names(instance.link):
        default = join(m, classes.inherited(family, name))
        is_field = type(default) is Handle and default.kind == "field"
        if pending and not (is_field and default.slots["_by_name"]):
            value = pending.pop()
        elif name in keywords:
            value = keywords[name]
        else:
            made = calls.call(m, default.slots["_make"], [], {}) if is_field else default
            value = operators.either(m, [*uncounted, *present_options(made)])
        attributes.put(m, instance, name, value)
        values.append(value)
    return tuple(values)


@model("dataclasses", "dataclass")
def _dataclass(m: Machine, cls: Value = None, /, **settings: Value) -> Value:
    if cls is None:
        return Bound(Ref("dataclasses.dataclass"), (), tuple(settings.items()))
    if type(cls) is not Class or "InitVar" in m.unit.text or "KW_ONLY" in m.unit.text:
        if type(cls) is Class:
            m.write(cls, classes.OPEN, True)
        calls.call_unknown(m, (cls,), {})
        return cls
    m.write(cls, _GENERATED, cls.slots.get(FIELDS, ()))
    if "__init__" not in cls.slots and settings.get("init", True) is True:
        m.write(cls, "__init__", m.handle("method", _function=Ref("dataclasses.<init>")))
    return cls


@model("dataclasses", "field")
def _field(
    m: Machine, /, *, default: Value = ABSENT, default_factory: Value = None, init: Value = True, **settings: Value
) -> Value:
    make = default_factory or Bound(Ref("copy.<same>"), (UNKNOWN if default is ABSENT else default,))
    return m.handle("field", _make=make, _by_name=init is not True or "kw_only" in settings)


@model("dataclasses", "replace")
@model("typing.NamedTuple", "_replace")
def _replace(m: Machine, original: Value, /, **changes: Value) -> Value:
    if type(original) is not Instance or original.link is None:
        return calls.call_unknown(m, (original,), changes)
    return calls.call(m, original.link, [], dict(original.members()) | changes)


@model("dataclasses", "asdict")
@model("typing.NamedTuple", "_asdict")
def _as_dict(m: Machine, original: Value, /) -> Value:
    values = (
        [option for _, value in original.members() for option in options(value)] if type(original) is Instance else []
    )
    if type(original) is not Instance or any(type(value) not in (str, int, bool) for value in values):
        return calls.call_unknown(m, (original,), {})
    return m.box("dict", tuple(original.members()))


@model("collections", "namedtuple")
def _named_tuple(m: Machine, /, typename: Value, field_names: Value, *, defaults: Value = None) -> Value:
    try:
        real = the_known(m, field_names)
        names = tuple(real.replace(",", " ").split() if isinstance(real, str) else real)
    except (NotKnown, TypeError):
        return m.unknown()
    values = () if defaults is None else iteration.one_shape(m, iteration.items_of(m, defaults))
    if not is_exact(values) or not all(type(name) is str for name in names):
        return calls.call_unknown(m, values, {})
    return create(m, [_NAMED_TUPLE], dict(zip(names[::-1], values[::-1], strict=False)) | {FIELDS: names}, {})


@model("types", "SimpleNamespace", splits=False)
@model("argparse", "Namespace", splits=False)
def _simple_namespace(m: Machine, /, **values: Value) -> Value:
    instance = m.adopt(Instance("instance", {name: v for name, v in values.items() if name != ANY}, m.node))
    if ANY in values:
        escape.escape(m, (instance, values[ANY]))
    return instance


@model("builtins", "type")
def _type(m: Machine, value: Value, bases: Value = ABSENT, namespace: Value = ABSENT, /) -> Value:
    if bases is ABSENT:
        return classes.type_of(m, value)

    def make(bases: Value, pairs: Value) -> Value:
        members = functions.as_keywords(m, pairs)
        unknown = [UNKNOWN] if ANY in members else []
        escape.escape(m, members.pop(ANY, None))
        return create(m, [*bases, *unknown], members, {})

    return m.combine((iteration.items_of(m, bases), containers.pairs_of(m, namespace)), make)


@model("builtins", "super")
def _super(m: Machine, cls: Value = None, receiver: Value = None, /) -> Value:
    scope: Scope | None = m.scope
    while cls is None and scope is not None:
        function = scope.slots.get(functions.FUNCTION)
        if type(function) is Function and type(body := function.slots.get(functions.CLASS_SCOPE)) is Scope:
            parameters = [*function.node.args.posonlyargs, *function.node.args.args]
            cls = body.slots.get(CLASS, UNKNOWN)
            receiver = scope.slots.get(parameters[0].arg, UNKNOWN) if parameters else UNKNOWN
        scope = scope.link
    return m.combine((cls, receiver), partial(_super_of, m))


def _super_of(m: Machine, cls: Value, receiver: Value) -> Value:
    if type(cls) is not Class or type(receiver) not in (Instance, Class):
        return calls.call_unknown(m, (cls, receiver), {})
    return m.handle("super", _after=cls, _receiver=receiver)


def super_attribute(m: Machine, proxy: Handle, name: str) -> Value:
    def find(cls: Class, receiver: Value) -> Value:
        family = classes.lineage(receiver if type(receiver) is Class else receiver.link)
        return classes.get(m, receiver, name, ABSENT, family[family.index(cls) + 1 :] if cls in family else [UNKNOWN])

    return m.combine((proxy.slots["_after"], proxy.slots["_receiver"]), find)
