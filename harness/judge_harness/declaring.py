"""How an option is declared: its type, default, help and limits, all in one place.

The command line, config files and the Python API's documentation all read these declarations.
Nothing slow is imported until a value is checked.
"""

import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import Field, dataclass, field, fields
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from judge_harness.errors import InputError, suggestion

if TYPE_CHECKING:
    from pydantic import ValidationError

# What an option needs in order to have any effect: calls, a prompt for them, or a server.
Needs = Literal["calls", "prompt", "server"]


@dataclass(frozen=True)
class Declaration:
    default: Any
    help: str
    metavar: str = ""  # None is needed for a flag.
    flag: str = ""  # Where it is not the option's own name.
    form: Literal["value", "number", "count", "repeated", "pairs", "json", "python"] = "value"
    needs: Needs | None = None
    is_path: bool = False  # So that in a config file it is relative to the file.
    tidy: Callable[[Any], Any] | None = None  # Runs before the type is checked.
    checked: bool = True  # Against its type.
    limits: Mapping[str, float] = field(default_factory=dict)

    @property
    def described(self) -> str:
        default = ",".join(self.default) if isinstance(self.default, tuple) else self.default
        unsaid = default in (None, "", {}) or isinstance(default, bool)
        return self.help if unsaid else f"{self.help} [default: {default}]"


def option(default: Any, help: str, metavar: str = "", **more: Any) -> Any:
    about = {"declaration": Declaration(default, help, metavar, **more)}
    if isinstance(default, dict):
        return field(default_factory=dict, metadata=about, repr=False)  # It may hold a key.
    return field(default=default, metadata=about, repr=metavar != "URL")


def as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def comma_list(value: object) -> object:
    if not isinstance(value, str):
        return value
    return [part.strip() for part in value.split(",") if part.strip()]


def lower(value: object) -> object:
    if isinstance(value, list | tuple):
        return [lower(each) for each in value]
    return value.strip().lower() if isinstance(value, str) else value


def keyword_help(names: Iterable[str], declared: Mapping[str, Declaration]) -> str:
    """The end of a docstring."""
    wrapper = textwrap.TextWrapper(96, initial_indent=" " * 4, subsequent_indent=" " * 8)
    lines = (
        wrapper.fill(f"{name}: {declared[name].described}") for name in names if name in declared
    )
    return "\n".join(["\n\nArgs:", *lines])


class Options:
    """The base of frozen dataclasses whose fields are made by `option`."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]
    given: frozenset[str]  # The options that were set, if only to their defaults.

    def __new__(cls, **values: Any) -> Self:
        for name in values.keys() - cls.declarations().keys():
            raise InputError(f"unknown option {name!r}. {suggestion(name, cls.declarations())}")
        options = super().__new__(cls)
        vars(options)["given"] = frozenset(values)
        return options

    def __post_init__(self) -> None:
        for each in fields(self):
            if each.name in self.given:
                vars(self)[each.name] = _checked(each, getattr(self, each.name))

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        return {each.name: each.metadata["declaration"] for each in fields(cls)}

    @classmethod
    def flag(cls, name: str) -> str:
        return cls.declarations()[name].flag or f"--{name.replace('_', '-')}"

    def values(self) -> dict[str, Any]:
        """Those that were given."""
        return {name: getattr(self, name) for name in self.given}

    def updated(self, **changes: Any) -> Self:
        return type(self)(**self.values() | changes)


def _checked(declared: Field[Any], value: Any) -> Any:
    import pydantic

    about: Declaration = declared.metadata["declaration"]
    value = about.tidy(value) if about.tidy else value
    if not about.checked or value is about.default:
        return value
    limits: dict[str, Any] = dict(about.limits)
    kind: Any = Annotated[declared.type, pydantic.Field(**limits)]
    config = pydantic.ConfigDict(allow_inf_nan=False, hide_input_in_errors=True)
    try:
        return pydantic.TypeAdapter(kind, config=config).validate_python(value)
    except pydantic.ValidationError as error:
        raise InputError(describe(error, declared.name)) from None


def describe(error: ValidationError, name: str | None = None) -> str:
    """The first fault in plain words. Values are left out, since one could be a key."""
    faults = error.errors(include_input=False)
    fault = next((each for each in faults if each["type"] == "literal_error"), faults[0])
    name = name or (str(fault["loc"][0]) if fault["loc"] else "the content")
    return f"{name}: {fault['msg'][0].lower()}{fault['msg'][1:]}"
