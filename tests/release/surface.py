"""What users can call, as lines of `owner: word word ...`.

A word is a flag, a parameter, a field or an argument, and ends in `!` if the caller must give it.
Words before `*` can be given by position. `**` stands for any further keywords.
"""

import inspect
import pkgutil

import typer


def parse(text):
    lines = (line.partition(": ") for line in text.splitlines() if not line.startswith("#"))
    return {owner: words.split() for owner, _, words in lines}


def faults(released, today):
    """Each way in which a call that worked with the release would now fail."""
    for owner, old in released.items():
        if (new := today.get(owner)) is None:
            yield f"{owner} is gone"
            continue
        names = [word.rstrip("!") for word in new]
        for word in old:
            if word.rstrip("!") not in names:
                yield f"{owner} has lost {word.rstrip('!')}"
        for word in new:
            if word.endswith("!") and word not in old:
                yield f"{owner} now requires {word[:-1]}"
        positional = [word.rstrip("!") for word in old[: old.index("*")]]
        if names[: len(positional)] != positional:
            yield f"{owner} no longer begins with {', '.join(positional)}"


def of_commands(app):
    return {
        f"cli {name}": [
            *(_word(p.name, p.required) for p in command.params if p.param_type_name != "option"),
            "*",
            *(
                _word(flag, p.required)
                for p in command.params
                if p.param_type_name == "option"
                for flag in [*p.opts, *p.secondary_opts]
            ),
        ]
        for name, command in typer.main.get_command(app).commands.items()
    }


def of_routes(openapi):
    found = {}

    def walk(owner, schema, is_request):
        """Through references, unions and lists. Returns the fields that every variant requires."""
        if "$ref" in schema:
            schema = openapi["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        if "items" in schema:
            return walk(owner, schema["items"], is_request)
        if variants := [*schema.get("anyOf", []), *schema.get("oneOf", [])]:
            required = [walk(owner, v, is_request) for v in variants if v.get("type") != "null"]
            return set.intersection(*required)
        for name, field in schema.get("properties", {}).items():
            found.setdefault(owner, {})[name] = False
            add(f"{owner}.{name}", field, is_request)
        return set(schema.get("required", []) if is_request else [])

    def add(owner, schema, is_request):
        for name in walk(owner, schema, is_request):
            found[owner][name] = True

    def either(bodies):
        kinds = [kind for body in bodies for kind in body.get("content", {}).values()]
        return {"anyOf": [kind.get("schema", {}) for kind in kinds]}

    for path, methods in openapi["paths"].items():
        for method, route in methods.items():
            owner = f"http {method} {path}"
            found[owner] = {p["name"]: p.get("required") for p in route.get("parameters", [])}
            replies = [reply for status, reply in route["responses"].items() if status[0] == "2"]
            add(f"{owner} takes", either([route.get("requestBody", {})]), is_request=True)
            add(f"{owner} gives", either(replies), is_request=False)
    return {k: ["*", *(_word(*pair) for pair in sorted(v.items()))] for k, v in found.items()}


def of_python(names):
    """Those of the `module:attribute` names that can be imported."""
    found = {}
    for name in names:
        try:
            target = pkgutil.resolve_name(name)
        except (ImportError, AttributeError):
            continue
        found[name] = _arguments(target)
    return found


def _arguments(target):
    if isinstance(target, type) and issubclass(target, Exception):
        return ["*"]
    if hasattr(target, "model_fields"):
        return ["*", *(_word(k, field.is_required()) for k, field in target.model_fields.items())]
    positional, named = [], []
    for p in inspect.signature(target).parameters.values():
        if p.kind == p.VAR_KEYWORD:
            named.append("**")
        elif p.kind == p.VAR_POSITIONAL:
            positional.append("...")
        elif p.name != "self":
            name = f"{p.name}/" if p.kind == p.POSITIONAL_ONLY else p.name
            words = named if p.kind == p.KEYWORD_ONLY else positional
            words.append(_word(name, p.default is p.empty))
    return [*positional, "*", *named]


def _word(name, is_required):
    return f"{name}!" if is_required else name
