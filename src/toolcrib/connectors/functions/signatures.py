"""From a function's hints and docstring to schemas, and from JSON arguments to the values that it takes."""

import base64
import functools
import inspect
import operator
import sys
import types
import typing
from collections.abc import Callable
from typing import Annotated, Any

import docstring_parser
import pydantic
import pydantic_core
import typing_extensions
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema

from toolcrib.connectors.functions.context import ToolContext
from toolcrib.errors import InvalidArgumentsError
from toolcrib.listing import Json

_EMPTY = inspect.Parameter.empty


class _PlainSchema(GenerateJsonSchema):
    """Without the titles that only repeat a field's name."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class Signature:
    def __init__(self, function: Callable[..., Any]) -> None:
        source = _source(function)
        signature = inspect.signature(function)
        docstring = docstring_parser.parse(inspect.getdoc(source) or "")
        notes = {parameter.arg_name: parameter.description for parameter in docstring.params}
        parameters = [each for each in signature.parameters.values() if each.kind is not each.VAR_POSITIONAL]
        self._parameters = [each for each in parameters if each.kind is not each.VAR_KEYWORD]
        self._contexts = {each.name for each in self._parameters if _takes_context(each, source)}
        # Fields go by position, as pydantic reserves names such as `schema` and `_id`.
        fields: Json = {
            f"p{position}": _field(parameter, _hint(parameter.annotation, source), notes.get(parameter.name))
            for position, parameter in enumerate(self._parameters)
            if parameter.name not in self._contexts
        }
        config = pydantic.ConfigDict(extra="allow" if len(parameters) > len(self._parameters) else "forbid")
        self._model = pydantic.create_model("Arguments", __config__=config, **fields)
        self.description = (docstring.description or "").strip()
        self.input_schema = self._model.model_json_schema(schema_generator=_PlainSchema)
        del self.input_schema["title"]
        self.output_schema = _output_schema(signature.return_annotation, source)
        if self.output_schema and docstring.returns and docstring.returns.description:
            self.output_schema.setdefault("description", docstring.returns.description)

    def bind(self, arguments: Json, context: ToolContext) -> tuple[list[Any], Json]:
        try:
            checked = self._model.model_validate(arguments)
        except pydantic.ValidationError as error:
            faults = {".".join(map(str, fault["loc"])): fault["msg"] for fault in error.errors()}
            listed = "; ".join(f"{path}: {message}" for path, message in faults.items())
            raise InvalidArgumentsError(f"The arguments do not fit. {listed}.", paths=list(faults)) from None
        args, kwargs = [], dict(checked.model_extra or {})
        for position, parameter in enumerate(self._parameters):
            value = context if parameter.name in self._contexts else getattr(checked, f"p{position}")
            if parameter.kind is parameter.POSITIONAL_ONLY:
                args.append(value)
            else:
                kwargs[parameter.name] = value
        return args, kwargs


def to_json(value: object) -> Any:
    """A result as JSON. What has no JSON form gives its `str`, since the call has already taken effect."""
    if isinstance(value, bytes | bytearray):
        return base64.b64encode(value).decode()
    try:
        return pydantic_core.to_jsonable_python(value, bytes_mode="base64", inf_nan_mode="null", fallback=str)
    except ValueError:  # It contains itself, or its own serialiser failed.
        return str(value)


def _source(function: Any) -> Any:
    """Where the docstring and the names used in annotations are."""
    function = inspect.unwrap(function)
    return _source(function.func) if isinstance(function, functools.partial) else function


def _takes_context(parameter: inspect.Parameter, source: Any) -> bool:
    try:
        hint = _hint(parameter.annotation, source)
    except NameError:  # It may be imported for type checkers only.
        return "ToolContext" in str(parameter.annotation)
    return hint is ToolContext or ToolContext in typing.get_args(hint) or (parameter.name == "ctx" and hint is Any)


def _hint(annotation: Any, source: Any) -> Any:
    if annotation is _EMPTY:
        return Any
    module = sys.modules.get(getattr(source, "__module__", ""))
    names = getattr(source, "__globals__", None) or (vars(module) if module else {})
    holder = types.SimpleNamespace(__annotations__={"hint": annotation})
    return _portable(typing.get_type_hints(holder, names, include_extras=True)["hint"], {})


def _portable(hint: Any, seen: dict[Any, Any]) -> Any:
    """Before Python 3.12, pydantic refuses `typing.TypedDict`, so rebuild each as the kind that it takes."""
    if sys.version_info >= (3, 12):
        return hint
    if typing.is_typeddict(hint):
        if hint not in seen:
            twin = seen[hint] = typing_extensions.TypedDict(hint.__name__, {})  # type: ignore[operator]
            fields = typing.get_type_hints(hint, include_extras=True)
            twin.__annotations__.update({name: _portable(field, seen) for name, field in fields.items()})
            twin.__required_keys__, twin.__optional_keys__ = hint.__required_keys__, hint.__optional_keys__
            twin.__doc__ = hint.__doc__
        return seen[hint]
    origin, args = typing.get_origin(hint), typing.get_args(hint)
    twins = tuple(_portable(arg, seen) for arg in args)
    if all(map(operator.is_, args, twins)):
        return hint
    return (
        functools.reduce(operator.or_, twins)
        if origin is types.UnionType
        else origin[twins[0] if len(twins) == 1 else twins]
    )


def _field(parameter: inspect.Parameter, hint: Any, note: str | None) -> tuple[Any, Any]:
    """The docstring's note comes first, so that a `Field` of the function's own overrides it."""
    base, *extras = typing.get_args(hint) if typing.get_origin(hint) is Annotated else (hint,)
    note = next((extra for extra in extras if isinstance(extra, str)), note)
    named = pydantic.Field(alias=parameter.name, description=note)
    default = parameter.default
    if isinstance(default, FieldInfo):
        return Annotated[base, named, *extras], default
    return Annotated[base, named, *extras], ... if default is _EMPTY else default


def _output_schema(annotation: Any, source: Any) -> Json | None:
    """None where the hint is missing or has no schema: the tool works without one."""
    try:
        adapter = pydantic.TypeAdapter(_gathered(_hint(annotation, source)))
        return adapter.json_schema(mode="serialization", schema_generator=_PlainSchema) or None
    except (NameError, pydantic.PydanticUserError):
        return None


def _gathered(hint: Any) -> Any:
    streams = {"Iterator", "Generator", "AsyncIterator", "AsyncIterable", "AsyncGenerator"}
    if getattr(typing.get_origin(hint), "__name__", None) in streams and typing.get_args(hint):
        return types.GenericAlias(list, typing.get_args(hint)[:1])
    return hint
