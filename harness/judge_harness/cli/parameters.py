"""A command's flags, made from the declared options. A flag that is not given is not passed."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from judge_harness.declaring import Declaration

FILES = click.argument("files", nargs=-1, required=True, metavar="FILE...")
JSON = click.option(
    "--json", "as_json", is_flag=True, help="Print the result as JSON, and nothing else."
)
_FIRST = ("judge", "baseline", "gates", "out")  # In the help; the rest follow as they are declared.


class Command(click.Command):
    """Its flags are made when it is used, so that the other commands and `--help` start quickly."""

    def __init__(
        self,
        *arguments: Any,
        options: str,
        only: Collection[str] = (),
        for_a_batch: bool = False,
        **settings: Any,
    ) -> None:
        super().__init__(*arguments, **settings)
        self._pending = _flags(options, only, for_a_batch)

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        self.params[:0] = self._pending
        return super().get_params(ctx)


def _flags(class_name: str, only: Collection[str], for_a_batch: bool) -> Iterator[click.Option]:
    from judge_harness import options

    kind = getattr(options, class_name)
    declared = kind.declarations()
    names = only or [name for name in dict.fromkeys([*_FIRST, *declared]) if name in declared]
    for name in names:
        if declared[name].form != "python" and not (
            for_a_batch and name in options.NOT_FOR_A_BATCH
        ):
            yield _flag(name, kind.flag(name), declared[name])


def _flag(name: str, flag: str, declared: Declaration) -> click.Option:
    settings: dict[str, Any] = {"default": None, "help": declared.described}
    if isinstance(declared.default, bool):
        spelt = f"{flag}/--no-{flag[2:]}" if declared.default else flag
        return click.Option([spelt, name], is_flag=True, **settings)
    if declared.form in ("repeated", "pairs"):
        settings |= {"multiple": True, "help": f"{declared.described} Repeatable."}
    kind = {"number": float, "count": int}.get(declared.form, str)
    callbacks: dict[str, Callable[..., Any]] = {"pairs": _pairs, "json": _json_object}
    callback = callbacks.get(declared.form)
    return click.Option(
        [flag, name], type=kind, metavar=declared.metavar, callback=callback, **settings
    )


def _pairs(
    context: click.Context, flag: click.Parameter, values: tuple[str, ...]
) -> dict[str, str]:
    separator = ":" if ":" in str(flag.metavar) else "="
    if not all(separator in value for value in values):
        raise click.BadParameter(f"expected {flag.metavar}")
    parts = (value.partition(separator) for value in values)
    return {name.strip(): value.strip() for name, _, value in parts}


def _json_object(context: click.Context, flag: click.Parameter, text: str | None) -> Any:
    try:
        return text and json.loads(text)
    except ValueError, RecursionError:
        raise click.BadParameter("expected a JSON object, such as '{\"seed\": 1}'") from None


def given(flags: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value not in (None, (), {})}
