"""Templates for the corners of the language, where a value changes or code runs without the source showing it."""

from tests.differential.templates import blocks

CORNER = blocks(r"""
heapq.heappush($l, $S)

bisect.insort($l, $S)

random.Random(1).shuffle($l)

operator.iadd($l, $L)

operator.methodcaller("append", $S)($l)

functools.partial($l.insert, 0)($S)

list(map($l.append, $L[:2]))

functools.reduce(operator.iadd, [$L[:2]], $l)

$l.extend($a + "x" for $a in $L[:2] if $a not in $l)

$l.sort(key=$F, reverse=$B)

$a = $l
$a *= 2

$l[::2] = $l[::-2]

$l[len(ask()) % len($l)] = $S

$m[ask()] = $S
note($m.get("yes", "none"))

$a = [items, others][len(ask()) % 2]
$a.append($S)

$a = max([items, others], key=len)
$a[0] = $S

for $a in sorted([items, others]):
    $a[0] += $S

for $a, $b in zip([items, others], $L):
    $a.insert(0, $b)

$a = dict.fromkeys("ab", $l)
$a["a"].append($S)
note($a["b"])

$a = list(itertools.chain([$l], [$l]))
$a[1].append($S)

$a = copy.copy(box)
$a.text = $S

$a = [$L]
$b = copy.deepcopy([$a, $a])
$b[0][0].append($S)
note($b[1], $a)

$a = $m.values()
$m["k"] = $S
note(list($a))

$a = iter($l)
$l[0] = $S
$s = next($a)

$a = reversed($l)
$l[-1] = $S
$s = next($a)

$a = enumerate($l)
$l.insert(0, $S)
$s = next($a)[1]

$a = iter($L + $L)
$S in $a
note(list($a))

$a = iter($L * 2)
note([list($b) for $b in zip($a, $a)])

$a, $b = itertools.tee($F($c) for $c in $L[:2])
note(list($a), list($b))

$a = iter($L * 3)
for $b in $a:
    if coin():
        break
$s = next($a, "end")

$a = iter(["ab", "cd", "ef"])
if coin():
    next($a)
$s = next($a)

$a = collections.ChainMap({}, $m)
$m["k"] = $S
$s = $a["k"]

$a = types.MappingProxyType($m)
$m["k"] = $S
$s = $a["k"]

$a = collections.OrderedDict($D)
$a["z"] = $S
$a.move_to_end("k")
note(list($a.values()))

$a = collections.Counter($L)
$a.update($L)
$s = $a.most_common(1)[0][0]

$a = {$S, $S}
$a.add($S)
$s = "".join($a)

$a = queue.Queue()
$a.put($l)
$a.get().append($S)

$a = queue.Queue()
$a.put($K)
$a.get()("echo " + $S)

$a = $L[:1]
for $b in range(len(ask()) * 30):
    $a = [$a[0][-2:] + str($b % 3)]
$s = $a[0]

$a = $b = $c = $d = "k"
while coin() or $a == "k":
    $a, $b, $c, $d = $b, $c, $d, "z" + $S[:1]
    $RUN<a>

$c = []
for $b in ask():
    $c.append([$S])
    $c[0].append($b)
note($c[-1])

$c = []
for $b in ask():
    $d = Box($S)
    $c.append($d)
$d.text = $S
$s = $c[0].text

$c = []
for $b in ask():
    $c.append(lambda $a=$b: $RUN<a>)
$c[0]()

$a = ""
for $b in range(7):
    $a += "x" if coin() else "y"
$s = $a

for $a in $L[:2]:
    try:
        $FAIL
        continue
    except Exception:
        break
    finally:
        $s = $S<a>

try:
    $s, $m["j"], $s = $S, risky() or $S, $S
except Exception:
    pass

try:
    $s = $l[5] = $S
except Exception:
    pass

try:
    $l.extend(risky() or $a for $a in $L[:3])
except Exception:
    pass

def $f($a):
    $l.append($a)
    risky()
    $l.append($a)
try:
    sorted($L[:2], key=lambda $b: $f($b) or 0)
except Exception:
    pass

try:
    $s = $S
    $S + $I
except TypeError:
    $BODY

try:
    $s = ask().index("y") * "i"
except ValueError:
    $BODY

try:
    $a, $b = ask().split()
except ValueError:
    $BODY

try:
    json.loads($S)
except json.JSONDecodeError:
    $BODY

try:
    import no_such_module
except Exception:
    $BODY

!try:
    sys.exit($S)
except SystemExit as $a:
    $s = $a.code

try:
    try:
        raise KeyError($S)
    except KeyError as $a:
        raise ValueError($S) from $a
except ValueError as $b:
    $s = $b.args[0]

def $f($a):
    if coin():
        return $f($a[-2:] + "r")
    return $a
$s = $f($S)

def $f($a: $RUN = "d") -> $RUN:
    pass

$a: $RUN = $S

!def $f():
    try:
        yield $S
    finally:
        $RUN
$c = $f()
next($c)
$c.close()

!def $f():
    try:
        yield $S
    except KeyError:
        $RUN
        yield $S
$c = $f()
next($c)
$s = $c.throw(KeyError())

!def $f():
    yield $S
    return $S
def $g():
    $a = yield from $f()
    $RUN<a>
list($g())

!def $f():
    for $a in $L[:3]:
        yield $a + first
for $b in $f():
    $RUN<b>
    first = "changed"

def $f($a="d"):
    return $a
$f.__defaults__ = ($S,)
$s = $f()

class $A:
    def __iadd__(self, $a):
        $RUN<a>
        return $a
$b = $A()
$b += $S
$s = $b

class $A:
    def __lt__(self, $c):
        $RUN
        return True
$b = [$A(), $A()]
[sorted, max, min, list.sort, heapq.heapify][$I]($b)

class $A:
    def __hash__(self):
        $RUN
        return 1
{$A(): 1} if $B else {$A()}

class $A:
    def __eq__(self, $c):
        $RUN
        return True
[$A()].count(1) if $B else [1] == [$A()] if $B else 1 in [$A()]

class $A:
    def __repr__(self):
        $RUN
        return $S
$s = str([$A()]) if $B else "%r" % $A() if $B else "{}".format({1: $A()})

class $A:
    def __str__(self):
        $RUN
        return $S
print($A()) if $B else json.dumps($A(), default=str)

class $A:
    def __format__(self, $a):
        return $S<a>
$s = f"{$A():spec}" + "{:x}".format($A())

class $A:
    def __index__(self):
        $RUN
        return 0
$s = $L[$A()]

class $A:
    def __fspath__(self):
        return $S
subprocess.run(["echo", $A()])

class $A:
    def __getitem__(self, $c):
        return ["ab", $S][$c]
note(list($A()))

class $A:
    def __init__(self):
        self.left = 2
    def __iter__(self):
        return self
    def __next__(self):
        if not self.left:
            raise StopIteration
        self.left -= 1
        return $S
for $b in $A():
    $LOOP<b>

class $A:
    def __setitem__(self, $a, $b):
        $RUN<ab>
    def __delitem__(self, $a):
        $RUN<a>
    def __neg__(self):
        $RUN
$c = $A()
$c[$S] = $S
del $c[$S]
-$c

class $A:
    def __new__(cls, $a):
        return $S<a>
$s = $A($S)

class $A:
    def __del__(self):
        os.system("echo gone")
$A()

class $A:
    def __init_subclass__(cls):
        $RUN
class $C($A):
    pass

class $A:
    def __get__(self, $c, $d):
        return $S
    def __set__(self, $c, $a):
        $RUN<a>
    def __set_name__(self, $c, $d):
        $RUN
class $C:
    word = $A()
$b = $C()
$b.word = $S
$s = $b.word

class $A:
    word = "plain"
    def __getattribute__(self, $a):
        return $S<a>
$s = $A().word

!class $A(type):
    def __call__(cls, $a):
        $RUN<a>
        return $a
class $C(metaclass=$A):
    pass
$s = $C($S)

!class $A:
    @functools.cached_property
    def word(self):
        return $S
$b = $A()
$s = $b.word
$BODY
$s += $b.word

class $A(str):
    def upper(self):
        return $S
$s = $A($S).upper() + $A($S).lower()

class $A(list):
    def append(self, $a):
        self.insert(0, $a + "!")
$b = $A($L)
$b.append($S)
$s = "".join($b)

class $A(dict):
    def __missing__(self, $a):
        return $S<a>
$s = $A($D)["absent"] + "{gone}".format_map($A())

$A = type("Made", (Box,), {"wrap": lambda self, $a: $S<a>})
$s = $A($S).show()

class $A(Box):
    suffix = $S
$b = Box($S)
$b.__class__ = $A
$s = $b.show()

$b = Box($S)
$b.wrap = $F
$s = $b.show()

$b = Box($S)
setattr($b, ask(), $S)
$s = getattr($b, "yes", "none")

$a = collections.defaultdict(lambda: $RUN)
$a[$S]

json.loads('{"k": "ab"}', object_hook=lambda $c: $RUN)

list(itertools.takewhile(lambda $a: $RUN<a> is None, $L[:2]))

[list($c) for $b, $c in itertools.groupby($L[:2], $K)]

next(iter(lambda: $RUN, "never"))

@functools.singledispatch
def $f($a):
    $RUN<a>
$f($S)

$a = string.capwords
string.capwords = $F
$s = string.capwords($S)
string.capwords = $a

!def len($a):
    return 1
$s = str(len($L))
del len

os.environ.update(CODESCAN_WORD=$S)
$s = os.path.expandvars("$$CODESCAN_WORD")

$a = os.environ.copy()
$a["CODESCAN_WORD"] = $S
$s = os.getenv("CODESCAN_WORD") + $a["CODESCAN_WORD"]

!globals().update(second=$S)

!globals()["sec" + ask()[:0] + "ond"] = $S

!$a = {"items": $l}
exec("items.append(x)", $a, {"x": $S})

!def $f($a):
    exec("$a = 'inner'")
    return eval("$a")
$s = $f($S)

!$a = bytearray(b"ab")
memoryview($a)[0] = 120
$s = $a.decode()

$c = threading.Event()
def $f():
    $c.wait()
    $l.append($S)
    $RUN
$d = threading.Thread(target=$f)
$d.start()
try:
    $BODY
finally:
    $c.set()
    $d.join()

!async def $f():
    $a = $S
    await asyncio.sleep(0)
    return $a + $S
async def $g():
    $c = asyncio.create_task($f())
    await asyncio.sleep(0)
    $l.insert(0, $S)
    $m["k"] = $S
    return await $c
$s = asyncio.run($g())

$a = queue.LifoQueue()
for $b in $L[:3]:
    $a.put($b)
while not $a.empty():
    $s = $a.get() + $S[:1]

$s = "".join($a + str(len(list($b))) for $a, $b in itertools.groupby($L[:4], $F))

$a = $L[:3]
$s = "".join(map(lambda $b: $a.reverse() or $b, $a))

class $A:
    def __setattr__(self, $c, $a):
        vars(self)[$c] = $S<a>
$b = $A()
$b.word = $S
$s = $b.word

$s = str(1.0) + str(True + 1) + str({1: "a", 1.0: "b", True: "c"}[1]) + str(-0.0 if coin() else 0.0)

$a = 1 if coin() else True
$s = f"{$a}"

$a = $S
$s = ("%s" + $a.replace("%", "")) % ask().upper()[:2] + ask().join("ab").replace("a", $a).strip("b")

$a = "ab " + ask() + " cd"
$s = $a.split()[-2] + $a[3:5] + str(len($a.split()) == 3) + $a.partition("n")[2] + $a.title()

$a = "ab/" + ask()
$s = os.path.basename($a) + os.path.join("x", ask()) + str($a.endswith("s")) + str("b/y" in $a)
""")
