"""Random HCL expressions, mostly of the right kinds, and the files that they read."""

import json
import re

FILES = {
    "env.hcl": 'locals {\n  stage = "prod"\n  sizes = { prod = 3 }\n  here = get_terragrunt_dir()\n}\n',
    "broken.hcl": 'locals {\n  stage = "prod"\n  size = [][0]\n}\n',
    "note.txt": "beside the root\n",
    "live/app/note.txt": " 1.5.7\r\n",
    "live/app/latin.txt": b"caf\xe9",
    "live/app/data.json": '{"a": 1.50, "b": ["x", null, true], "c": {"a": "\\u00e9"}}',
    "live/app/data.yaml": "base: &b {a: 1.10, b: yes}\na: '1.10'\nc:\n  <<: *b\n  k: 0755\n",
    "live/app/list.tpl": "%{ for x in a ~}\n- ${upper(x)}\n%{ endfor ~}\n",
}
VARIABLES = {"STAGE": "dev", "EMPTY": ""}
LOCALS = """
  s = "a/b"
  n = 2
  l = ["x", "", "y"]
  o = { a = "1", b = { a = 2 }, c = [true], k = null }
"""

# In a form, <kind> stands for another expression. The first of each pair of lists ends the tree.
_TEXTS = [
    "", "a", "b", "k", "1", "0", "01", "1.50", "true", "a,b", " a b\n", "A/b/", "/a/../b", "//a",
    "1.5.7", "é", "e\u0301", "a\r\nb", "<&>", "$", "100%", "x.y-z", "\x1c",
]  # fmt: skip
_YAML_SCALARS = [
    "1.10", "1.5.7", "~> 1.5", "'1.10'", "010", "09", "0x1F", "1_000", "1e3", "+1", ".5", "1.", "-0",
    "y", "No", "oN", "~", "null", "", "2024-01-02", "12:30", "1:2:3", "a: b", "[a, 1]", "{k: v}",
    '"a\\tb"', "|\n  x\n  y\n", ">-\n  x\n  y\n", "!!str 1", ".inf", "=", "-", "a #c", "1.0", "é",
    "0b11", "0o7", "1,000", "+.5", "1e", "_1", "NULL", "*x", "&x a", "12345678901234567890",
]  # fmt: skip
_DOCUMENTS = [
    *(f"a: {scalar}\nb: x" for scalar in _YAML_SCALARS),
    *(f"{key}: 1" for key in ("y", "1", "1.0", "~", "'<<'", "null")),
    "a: 1\na: 2", "a: 1\n<<: {a: 2, b: 3}", "<<: {a: 2}\na: 1", "<<: [{a: 1}]", "---\na: 1\n...\n",
    "a: 1\n---\na: 2", "", "# c", "\ufeffa: 1", "a:\tb", "a: 1\r\nb: |\r\n  x\r\n",
]  # fmt: skip
_JSON = [
    '{"a": 1e2}',
    '{"a": 1, "a": "b"}',
    "[1,]",
    "NaN",
    "1 2",
    "[] ]",
    ' {"a": -0.50}',
    "",
    "null",
]
_PATTERNS = [
    "a", "^a", "b$", "[a-z]+", "(a)(x)?", "(?P<a>[^/]+)/(?P<b>.*)", "\\d+\\.(\\d+)", "a|b", ".*?,",
    "x*", "\\s", "(a|ab)(c|bcd)?", "[[:alpha:]]", "(", "\\w{1,2}", "[.\\-]", "(?:a)", "\\W",
]  # fmt: skip
_PATHS = ["note.txt", "../../note.txt", "latin.txt", "absent", ".", "data.json", "note.txt/x"]


def _quoted(text):
    return json.dumps(text, ensure_ascii=False)


_FORMS = {
    "text": (
        [*map(_quoted, _TEXTS), "local.s", "local.o.a", '"$${a}%%{b}"', '"\\u00e9\\U0001F600"'],
        """
        "a${<any>}" ; "${<any>}" ; "${<text>}${<number>}" ; " a ${~ <text> ~} b "
        "%{ if <bool> }a%{ else } b%{~ endif }" ; "%{ for i, x in <any> }${i}=${x},%{ endfor }"
        lower(<text>) ; upper(<text>) ; trimspace(<text>) ; chomp(<text>) ; trim(<text>, <text>)
        trimprefix(<text>, <text>) ; trimsuffix(<text>, <text>) ; indent(<number>, <text>)
        replace(<text>, <text>, <text>) ; replace(<text>, "/${<pattern>}/", <replacement>)
        regex(<pattern>, <text>) ; substr(<text>, <number>, <number>) ; join(<text>, <list>)
        format("%s-%d%%", <any>, <number>) ; format("%v", <any>) ; format("%s %s", <list>...)
        dirname(<text>) ; basename(<text>) ; abspath(<text>) ; tostring(<any>) ; jsonencode(<any>)
        coalesce(<text>, <text>) ; coalesce(null, <text>, <any>) ; file(<path>) ; <heredoc>
        get_env("STAGE") ; get_env("EMPTY", <text>) ; get_env("UNSET", <any>) ; get_env("UNSET")
        find_in_parent_folders(<path>, <text>) ; find_in_parent_folders("env.hcl")
        get_terragrunt_dir() ; get_parent_terragrunt_dir() ; get_original_terragrunt_dir()
        path_relative_to_include() ; path_relative_from_include() ; get_repo_root()
        get_path_to_repo_root() ; get_path_from_repo_root() ; templatefile("list.tpl", {a = <list>})
        """,
    ),
    "number": (
        ["0", "1", "2", "3", "-1", "-2", "1.5", "1.50", "2.0", "007", "local.n"],
        """
        <number> + <number> ; <number> - <number> * <number> ; <number> / <number>
        <number> % <number> ; -<number> ; length(<any>) ; tonumber(<text>) ; index(<list>, <any>)
        min(<number>, <number>) ; max(<list>...) ; coalesce(<number>, <number>)
        """,
    ),
    "bool": (
        ["true", "false"],
        """
        <bool> && <bool> ; <bool> || <bool> && <bool> ; !<bool> ; <any> == <any> ; <text> != <text>
        <number> < <number> ; <number> >= <number> ; <number> > 1 == <bool> ; <number> <= <text>
        can(<any>) ; fileexists(<path>) ; contains(<list>, <any>) ; tobool(<text>) ; <any> == null
        startswith(<text>, <text>) ; endswith(<text>, <any>) ; strcontains(<text>, <text>)
        """,
    ),
    "list": (
        ["[]", "local.l", '["b", "a", "b",]', "[1, 2]", '[1, "a", true]', "[[1], [], null]"],
        """
        [<any>, <any>] ; [<text>, <text>] ; split(<text>, <text>) ; concat(<list>, <list>)
        compact(<list>) ; distinct(<list>) ; flatten(<list>) ; reverse(<list>) ; sort(<list>)
        slice(<list>, <number>, <number>) ; keys(<object>) ; values(<object>) ; tolist(<list>)
        coalescelist(<list>, <list>) ; regexall(<pattern>, <text>) ; (<any>)[*] ; [<object>][*].a
        [for x in <list> : x if x != <any>] ; [for k, x in <object> : [k, x]]
        [for i, x in <list> : <any> if <bool>] ; (<list>)[*][0]
        """,
    ),
    "object": (
        [
            "{}",
            "local.o",
            '{ a = 1, b = "x" }',
            '{\n"a" : "p" # c\nb = "q",\n}',
            "{ 1 = 2, null = 3 }",
        ],
        """
        { a = <any>, b = <any> } ; { (<text>) = <any>, a = 1 } ; merge(<object>, <object>)
        merge(<list>...) ; merge(null, <object>) ; zipmap(<list>, <list>) ; jsondecode(<json>)
        jsondecode(file("data.json")) ; yamldecode(file("data.yaml")) ; yamldecode(<yaml>)
        { for x in <list> : x => <any> } ; { for k, x in <object> : <text> => x... if k != "c" }
        read_terragrunt_config("../../env.hcl").locals ; read_terragrunt_config("absent", <object>)
        """,
    ),
}
_OF_ANY_KIND = """
    (<same>) ; <bool> ? <same> : <same> ; <bool> ? <same> : <any> ; (<bool> ? null : <same>)
    try(<same>, <same>) ; try((<any>).a.b, <same>) ; lookup(<object>, <text>, <same>)
    lookup(<object>, "a") ; element(<list>, <number>) ; (<list>)[<number>] ; (<object>)[<text>]
    (<object>).a ; [<same>].0 ; { a = <same>, b = <any> }.a ; try(values.a, <same>)
    try(read_terragrunt_config("../../broken.hcl").locals.stage, <same>)
"""
_CHOICES = {
    "path": list(map(_quoted, _PATHS)),
    "pattern": list(map(_quoted, _PATTERNS)),
    "replacement": ['""', '"<$1>"', '"$${a}$$"', '"$1x"', '"\\\\1$"', '"$0$01"'],
    "yaml": list(map(_quoted, _DOCUMENTS)),
    "json": list(map(_quoted, _JSON)),
}
_LINES = [
    "", "a", "  b", "\t c ", "    ", "  ${<text>}", "${<number>} d", ' \\n "$${e}', "  E F", " g ${~ 1 ~} ",
    "  %{ if <bool> ~}\n   h\n  %{~ endif ~}", "%{ for x in <list> }\n    ${x}\n  %{ endfor }",
]  # fmt: skip


def _split(forms):
    return [form.strip() for form in re.split(r" ; |\n", forms.strip())]


def expression(chance, kind="any", depth=3):
    if kind in _CHOICES:
        return chance.choice(_CHOICES[kind])
    if kind == "heredoc":
        lines = "".join(f"{line}\n" for line in chance.choices(_LINES, k=chance.randint(0, 4)))
        form = f"(<<{chance.choice(['', '-'])}E\n{lines}  E\n)"
    else:
        if kind == "any" or chance.random() < 0.05:
            kind = chance.choice([*_FORMS, "text"])
        leaves, forms = _FORMS[kind]
        if depth <= 0 or chance.random() < 0.15:
            return "null" if chance.random() < 0.02 else chance.choice(leaves)
        form = chance.choice(_split(_OF_ANY_KIND if chance.random() < 0.3 else forms))
    return re.sub(
        r"<([a-z]+)>",
        lambda found: expression(chance, kind if found[1] == "same" else found[1], depth - 1),
        form,
    )
