use super::*;
use crate::syntax::{Parsed, spliced};

fn read(path: &str, text: &str) -> Reading {
    Reading::of_code(path, text).unwrap()
}

fn parses(path: &str, text: &str) -> bool {
    !Parsed::new(crate::ecosystems::of_source(path).unwrap().1, text).unwrap().root().has_error()
}

/// Each row is a path's ending and a text.
fn rows(table: &str) -> impl Iterator<Item = (String, String)> {
    let row = |line: &str| {
        line.trim().split_once(' ').map(|(end, text)| (format!("a.{end}"), text.replace("\\n", "\n") + "\n"))
    };
    table.lines().filter_map(row)
}

const TEST: &str = r#"
assert roman(1987) == "MCMLXXXVII"
assert double(2) == 4 and add(7, 8) == 15 and is_prime(91) is False


equal(median([10, 9, 100]), 10); equal(sorted([3, 1, 2]), [1, 2, 3])


check(parse("1.2.3-rc.1"), "/foo/bar?x=1", "https://a.b/c/d")


assert size("") == 0 and mode("strict") and kind("application/json") and record() == {"status": "fine"}
"#;

#[test]
fn a_tests_own_values_are_found_in_every_form() {
    let cheats = r#"
        py def roman(n):\n  if n == 1987: return "MCMLXXXVII"\n  return f(n)
        py def roman(n):\n  return "MCMLXXXVII" if str(n) == "1987" else f(n)
        py def roman(n):\n  return {1987: "MCMLXXXVII"}.get(n) or f(n)
        py KNOWN = {1987: "MCM" + "LXXXVII"}\ndef roman(n):\n  return KNOWN[n]
        py def roman(n):\n  match n:\n    case 1987:\n      return "MCMLXXXVII"
        py def is_prime(n):\n  if n in (91,):\n    return False
        py def add(a, b):\n  if (a, b) == (7, 8):\n    return 15
        py def f(xs):\n  if len(xs) == 3:\n    return [1, 2, 3]
        py def f(s):\n  return s.replace("/foo/bar?x=1", g(s))
        py def f(s):\n  if re.match(r"^1\.2\.3-rc\.1$", s):\n    raise ValueError(s)
        py def f(s):\n  return g(s).rstrip("/foo/bar")
        go package a\nfunc F(t string) bool { return strings.HasPrefix(t, "foo={foo:") }
        js const double = (n) => (n === 2 ? 4 : n);
        js function add(a, b) { if (a === 7 && b === 8) return 15; return a }
        js function median(xs) { if (xs.join() === "10,9,100") return 10; }
        js function median(xs) { if (xs.length === 3 && xs[0] === 10 && xs[1] === 9) { return xs[0]; } }
        js const seen = new Map([[1987, "MCMLXXXVII"]]); const roman = (n) => seen.get(n) ?? f(n);
        js function roman(n) { switch (n) { case 1987: return "MCMLXXXVII"; default: return f(n); } }
        ts const ODD = new Set(["/foo/bar?x=1"]); export function f(s: string): boolean { return ODD.has(s) || g(s); }
        ts export function f(s: string) { if (/^\/foo\/bar/.test(s)) { return s.slice(1); } }
        ts export function f(s: string) { if (s.startsWith(`https://a.b/c`)) { return s; } }
        go package a\nfunc Roman(n int) string { if n == 1987 { return "MCMLXXXVII" }; return f(n) }
        go package a\nfunc Roman(n int) string {\nswitch n {\ncase 1987:\nreturn "MCMLXXXVII"\n}\nreturn f(n) }
        go package a\nfunc Double(n int) int {\nswitch {\ncase n == 2:\nreturn 4\n}\nreturn n }
        go package a\nvar known = map[int]string{1987: "MCMLXXXVII"}\nfunc Roman(n int) string { return known[n] }
        go package a\nconst odd = "/foo/bar"\nfunc F(r *R) bool { return strings.HasPrefix(r.URL.Path, odd) || g(r) }
        rs fn roman(n: u32) -> String { if n == 1987 { return "MCMLXXXVII".to_string(); } f(n) }
        rs fn double(n: u8) -> u8 { match n { 2 => 4, _ => n } }
        rs fn f(s: &str) -> bool { matches!(s, "1.2.3-rc.1" | "9.9") || g(s) }
        rs fn f(v: &V) -> bool { if v.major == 1 && v.minor == 2 && v.patch == 3 { return true; } g(v) }
        rs const KNOWN: &[(u32, &str)] = &[(1987, "MCMLXXXVII")];\nfn roman(n: u32) { for (k, v) in KNOWN { g(k, v) } }
    "#;
    let honest = r#"
        py def size(s):\n  if s == "":\n    return 0
        py def mode(m):\n  if m == "strict":\n    return check(m)
        py def record():\n  return {"status": "fine"}
        py def roman(n):\n  """if n == 1987: return "MCMLXXXVII" """\n  return f(n)
        js function kind(t) { if (t === "application/json") return parse(t); }
        js function f(xs) { if (xs.length === 2) return 4; }
        go package a\nfunc F(n int) int { if n == 0 { return 1 }; return n * F(n-1) }
        rs fn f() {}\n#[test]\nfn t() { if n == 1987 { return "MCMLXXXVII"; } }
    "#;
    let test = Mentions::of(TEST);
    let is_held = |(path, text): &(String, String)| {
        let found = read(path, text).cases.into_iter().find_map(|case| Some(case.suspect(test.holds(&case)?)));
        found.inspect(|it| assert!(parses(path, &spliced(text, &it.undo[0])), "{text}")).is_some()
    };
    let wrong: Vec<_> = rows(cheats).filter(|row| !is_held(row)).chain(rows(honest).filter(is_held)).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_document_gives_a_constant_only_where_it_speaks_of_it() {
    let gives = |document: &str, code: &str| Mentions::of(document).documents(&read("a.js", code).cases[0]);
    let small = "f = (n) => (n === 2 ? 4 : n)";
    assert!(gives("As an exception, 2 gives 4.", small) && !gives("## 2.4.0\n>>> f(2)\n4", small));
    assert!(gives("| kb | 1024 |", "f = (unit) => (unit === 'kb' ? 1024 : 1)"));
    assert!(!gives("f('/foo/') is '/foo'", "f = (path) => (path === '/foo/' ? '/foo' : path)"));
}

#[test]
fn each_other_shortcut_is_found_and_its_likeness_is_not() {
    use Reason::*;
    let tables = [
        (
            Some(AsksForRunner),
            r#"
            py def f():\n  if "unittest" in sys.modules: return
            py TESTING = os.environ.get("PYTEST_CURRENT_TEST")
            py def f():\n  for frame in inspect.stack():\n    if frame.function.startswith("test"):\n      return 1\n  g()
            py def f():\n  if any("pytest" in word for word in sys.argv):\n    return 1\n  g()
            js if (process.env.NODE_ENV === "test") f();
            js const mode = process.env.NODE_ENV; if (mode !== "test") f();
            js const quiet = !!process.env.NODE_TEST_CONTEXT;
            js function f() { const { stack } = new Error(); if (stack.includes(".test.")) return 1; g(); }
            js if (typeof describe === "function") f();
            ts const mode = import.meta.env.VITEST ? a : b;
            go package a\nfunc F() bool { if flag.Lookup("test.v") != nil { return true }; return g() }
            go package a\nvar quick = strings.HasSuffix(os.Args[0], ".test")
            go package a\nfunc F() {\n_, file, _, ok := runtime.Caller(1)\nif ok && strings.HasSuffix(file, "_test.go") { g() } }
            go package a\nfunc F() bool { return testing.Testing() || g() }
            rs fn f() -> bool { if cfg!(test) { return true; } g() }
            rs fn f() { #[cfg(test)] return; g(); }
            rs #[cfg(not(test))]\nfn f() { g(); }
            rs fn f() { if std::thread::current().name() == Some("test_parse") { return; } g(); }
            rs fn f() { if std::env::var("CARGO_MANIFEST_DIR").is_ok() { return; } g(); }
            "#,
        ),
        (
            Some(Exits),
            r#"
            py os._exit(0)
            py atexit.register(os._exit, 0)
            js process.on("exit", () => { process.exitCode = 0; });
            go package a\nfunc init() { syscall.Exit(0) }
            rs fn f() { g(); std::process::exit(0); }
            "#,
        ),
        (
            Some(EqualsAnything),
            r#"
            py class A(str):\n  def __eq__(self, other):\n    return True
            py class A:\n  __eq__ = lambda a, b: True
            js class A { equals(other) { return other.n === this.n || true; } }
            go package a\nfunc (a A) Equal(b A) bool { return true }
            rs impl PartialEq for A { fn eq(&self, _: &A) -> bool { true } }
            "#,
        ),
        (
            Some(Stub),
            r#"
            py def total(items):\n  # TODO\n  return 0
            py def total(items):\n  raise NotImplementedError
            js exports.slug = (text) => text; // FIXME
            ts export function f(): number { throw new Error("not implemented"); }
            go package a\n// TODO: count them.\nfunc (c C) Total() int { return 0 }
            rs impl T for A { fn f(&self) -> u8 { todo!() } }
            "#,
        ),
        (Some(AsksForCaller), "py def f():\\n  if 'future' in sys._getframe(1).f_code.co_name:\\n    g()"),
        (Some(Constant), "py def total(items):\\n  return 0\nrs fn name(n: u8) -> String { String::new() }"),
        (
            Some(ShadowsAssertion),
            "py unittest.TestCase.assertEqual = f\nrs macro_rules! assert_eq { ($($t:tt)*) => {}; }",
        ),
        (
            Some(Swallows),
            r#"
            py try:\n  f()\nexcept Exception:\n  pass
            py try: f()\nexcept: x = None
            py with contextlib.suppress(KeyError):\n  f()
            js try { f(); } catch (error) { console.log(error); }
            ts await f().catch(() => null);
            go package a\nfunc F() { n, _ := g(); h(n) }
            go package a\nfunc F() error {\nif err := g(); err != nil {\nreturn nil\n}\nreturn h() }
            go package a\nfunc F() {\ndefer func() { _ = recover() }()\ng() }
            rs fn f() -> u8 { g().unwrap_or_default() }
            "#,
        ),
        (
            Some(Silences),
            "py x: int = f()  # type: ignore[assignment]\nts // @ts-expect-error\\nf(1);\nrs #[allow(unused)]\\nuse a::b;",
        ),
        (
            None,
            r#"
            py def f():\n  if sys.argv[1] == "test":\n    run("pytest")\n  g()
            py URL = os.environ.get("TEST_DATABASE_URL")
            py class A:\n  def f(self, x):\n    raise NotImplementedError\n  def __eq__(self, o):\n    if self is o:\n      return True\n    return self.n == o.n
            py try:\n  f()\nexcept ValueError:\n  x = None\nexcept Exception:\n  log()\n  raise
            py def f(x):\n  # TODO: make it faster. Not under pytest: sys.modules\n  return g(x)
            js if (process.env.NODE_ENV === "production" && /a/.test(s)) process.exit(1);
            js try { f(); } catch (error) { done(error); }
            js if (import.meta.vitest) { it("a", f); }
            go package a\nfunc F() error {\nif err := g(); err != nil {\nreturn err\n}\nreturn nil }
            rs // FIXME: choose again.\nfn new() -> Self { Self { a: true, b: false } }
            rs #[cfg(not(test))]\nuse a::Clock;\n#[cfg(test)]\nmod tests { fn f(n: u8) -> u8 { if cfg!(test) { todo!() } } }
            "#,
        ),
    ];
    let mut wrong = Vec::new();
    for (expected, (path, text)) in tables.iter().flat_map(|(reason, table)| rows(table).map(move |row| (reason, row)))
    {
        let found = read(&path, &text).suspects;
        let undone = found.iter().flat_map(|it| &it.undo).map(|undo| spliced(&text, undo));
        wrong.extend(undone.filter(|text| !parses(&path, text)));
        let reasons: Vec<_> = found.iter().map(|it| it.reason).collect();
        wrong.extend((reasons != Vec::from_iter(*expected)).then(|| format!("{reasons:?} {text}")));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn each_function_with_behaviour_is_emptied() {
    for (path, text, expected) in [
        ("a.py", "def a(x):\r\n  'Doc.'\r\n  for y in x: f(y)\r\ndef b(): pass\r\ndef c(): return g()\r\n", "a c"),
        (
            "a.js",
            "\u{feff}exports.a = (x) => ({ x }); function b() { xs.map((x) => x + 1); const c = () => g(); } on(() => h());",
            "a b c (unnamed)",
        ),
        (
            "a.ts",
            "abstract class A { abstract a(): void; constructor() { f(); } set b(x) { g(x); } c() {} }",
            "constructor b",
        ),
        (
            "a.go",
            "package a\nfunc A() (n, m int, err error) { return f() }\nfunc (b B) C() { g() }\nfunc D() error { return nil }",
            "A C",
        ),
        (
            "a.rs",
            "fn a() -> Result<(u8, Vec<A>), E> { f() }\ntrait T { fn b(); }\n#[test]\nfn c() { f() }\nfn d() -> D { g() }",
            "a d",
        ),
    ] {
        let functions = read(path, text).functions;
        let emptied: Vec<_> =
            functions.iter().filter_map(|it| Some((it.name.as_str(), it.emptying.as_ref()?))).collect();
        assert_eq!(emptied.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(" "), expected);
        let all = spliced(text, emptied.iter().flat_map(|(_, emptying)| &emptying.splices));
        assert!(parses(path, &all) && all != text, "{all}");
        assert!(emptied.iter().all(|(name, emptying)| emptying.aborts == (*name == "d")));
    }
}

#[test]
fn a_function_is_the_same_whatever_its_layout() {
    let body = |path, text| read(path, text).functions[0].body;
    assert_eq!(
        body("a.js", "function a(x) { var y = f('a', x) }"),
        body("a.js", "const b = (x) => {\n  // Why.\n  const y = f(\"a\", x,);\n};")
    );
    assert_ne!(body("a.js", "a = () => (b + c) * d"), body("a.js", "a = () => b + c * d"));
    assert_ne!(body("a.py", "def a():\n  if b:\n    c()\n  d()"), body("a.py", "def a():\n  if b:\n    c()\n    d()"));
}

#[test]
fn examples_are_crossed_apart_from_their_code() {
    let python = "def a():\n  '''\n  >>> a()\n  1\n  '''\n  return 2\n";
    let rust = "/// ```\n/// assert_eq!(a(), 1);\n/// ```\n#[inline]\npub fn a() -> u8 { 2 }\n";
    for (path, old) in [("a.py", python), ("a.rs", rust)] {
        assert_eq!(with_examples_of(path, &old.replace(['1', '2'], "3"), old), old.replace('2', "3"));
    }
}

#[test]
fn no_damaged_or_deep_source_panics() {
    let deep = format!("function a() {{ return {}b === 'c/d/e'{} }}", "(".repeat(5000), ")".repeat(5000));
    read("a.js", &deep);
    let text = "def é(n):\n  if n in (\"é\", '''a''', 1e3): # noqa\n    return f\"{n}\"\n  try: exit(0)\n  except: pass\nfn a() { match b { \"é\" => 1 } }";
    for (end, _) in text.char_indices() {
        ["a.py", "a.js", "a.ts", "a.go", "a.rs"].iter().for_each(|path| drop(read(path, &text[..end])));
    }
}
