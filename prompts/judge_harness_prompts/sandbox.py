"""Jinja's sandbox, with a bound on the work that one rendering can do."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from jinja2 import Template, nodes, pass_context
from jinja2.exceptions import SecurityError
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment

MOST_STEPS = 200_000
_LONGEST = 2**26  # Of a text or list that a template builds.


class Sandbox(SandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**"})
    _steps = 0

    def _step(self) -> None:
        self._steps += 1
        if self._steps > MOST_STEPS:
            raise SecurityError(f"it loops past the limit of {MOST_STEPS:,} steps")

    def _counted(self, values: Iterable[Any]) -> Iterator[Any]:
        for value in values:
            self._step()
            yield value

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        self._step()
        return super().call(context, function, *args, **kwargs)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        a, b = (len(x) if isinstance(x, str | list | tuple) else abs(x) for x in (left, right))
        repeats = isinstance(left, str | list | tuple) or isinstance(right, str | list | tuple)
        if (operator == "**" and max(a, b) > 1000) or (repeats and a * b > _LONGEST):
            raise SecurityError("it builds too large a value")
        return super().call_binop(context, operator, left, right)

    def bounded(self, tree: nodes.Template) -> Template:
        # Taking the context keeps Jinja from running the filter as it compiles.
        self.filters["_counted"] = pass_context(lambda _, values: self._counted(values))
        for loop in list(tree.find_all(nodes.For)):
            loop.iter = nodes.Filter(loop.iter, "_counted", [], [], None, None, lineno=loop.lineno)
        return self.from_string(tree.set_environment(self))  # type: ignore[arg-type]

    def render(self, template: Template, values: Mapping[str, Any]) -> str:
        self._steps = 0
        return template.render(values)
